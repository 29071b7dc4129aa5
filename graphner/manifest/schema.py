"""What a model takes from its training corpus, apart from its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from graphner.parsing.labels import Syntax
from graphner.text.passages import Segmenter
from graphner.text.tokens import TokenRules


@dataclass(frozen=True)
class Schema:
    """Class 0 is "not an entity", and class c is `label_sets[c - 1]`: all the labels of one span.

    `max_width` is the longest entity, in tokens, that the model can find. `max_envelope` is the same for
    a discontinuous one, from its first token to its last, and 0 if the model finds none.
    """

    label_sets: Sequence[Sequence[str]]
    max_width: int
    segmenter: Segmenter = field(default_factory=Segmenter)
    syntax: Syntax = field(default_factory=Syntax)
    max_envelope: int = 0

    @property
    def num_classes(self) -> int:
        return len(self.label_sets) + 1

    @property
    def labels(self) -> list[str]:
        return sorted({label for labels in self.label_sets for label in labels})

    @cached_property
    def class_of(self) -> dict[frozenset[str], int]:
        return {frozenset(labels): index for index, labels in enumerate(self.label_sets, 1)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        rules = TokenRules.from_json(fields["segmenter"]["rules"])
        segmenter = Segmenter(**fields["segmenter"] | {"rules": rules})
        syntax = Syntax(**fields["syntax"])
        return cls(fields["label_sets"], fields["max_width"], segmenter, syntax, fields["max_envelope"])
