"""The trained models that a run learns from, and what they believe of its records."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from graphner.config import Config, Overlap
from graphner.corpus import protect
from graphner.corpus.label_map import LabelMap
from graphner.data.records import Record
from graphner.decoding.overlap import OVERLAPS
from graphner.errors import GraphnerError
from graphner.inference.loading import load
from graphner.inference.probabilities import Beliefs, beliefs_of, pooled_documents
from graphner.inference.recognizer import Recognizer
from graphner.manifest.schema import Schema
from graphner.training.overlaps import overlap_choices

# A folder, a name on the Hub, or a model that is loaded.
Model = str | Path | Recognizer

_DIGITS = 3


def check_apart(out: Path, models: Iterable[Model]) -> None:
    """A run changes nothing in the models that it reads."""
    for model in models:
        if isinstance(model, Recognizer):
            continue
        if not isinstance(model, str | Path):
            raise GraphnerError(f"a model is a folder, a name or a Recognizer, not {type(model).__name__}.")
        if out.exists() and Path(model).exists() and out.samefile(model):
            raise GraphnerError(f"{out} is the model that this run learns from. Choose another --out.")
        protect(out, model=model)


class Teacher:
    """A model whose labels have the names that `label_map` gives them."""

    def __init__(self, model: Model, label_map: LabelMap, device: str) -> None:
        self.recognizer = model if isinstance(model, Recognizer) else load(model, device=device)
        self.manifest, self.label_map = self.recognizer.manifest, label_map
        # One for each class but the first. That of a class whose labels are all dropped is empty.
        self.label_sets = [tuple(sorted(label_map.of_all(each))) for each in self.manifest.schema.label_sets]
        self.labels = frozenset(label_map.of_all(self.recognizer.labels))

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.recognizer.scorer.stored_network())
        # Without what is unset, so that a field that a later format adds leaves the fingerprint as it was.
        decision = [value for value in self.manifest.decision if value is not None]
        digest.update(json.dumps([self.label_sets, decision]).encode())
        return digest.hexdigest()

    def read(self, records: Iterable[Record]) -> Iterator[list[Beliefs]]:
        """For each document, what it believes of each record."""
        for document in pooled_documents(self.recognizer, records):
            yield [self._renamed(beliefs_of(self.recognizer, pooled)) for _, pooled in document]

    def _renamed(self, beliefs: Beliefs) -> Beliefs:
        renamed: Beliefs = {}
        for parts, probabilities in beliefs.items():
            for old, probability in probabilities.items():
                if label := self.label_map(old):
                    own = renamed.setdefault(parts, {})
                    own[label] = round(min(own.get(label, 0) + probability, 1), _DIGITS)
        return renamed


class Knowers(NamedTuple):
    """For each label, how many teachers can find it as one span, and how many in fragments."""

    continuous: Counter[str]
    discontinuous: Counter[str]

    @classmethod
    def among(cls, teachers: Sequence[Teacher]) -> Knowers:
        of_fragments = [each for each in teachers if each.manifest.schema.max_envelope]
        return cls(
            *(Counter(label for each in own for label in each.labels) for own in (teachers, of_fragments))
        )

    def mean(self, of_teachers: Iterable[Beliefs]) -> Beliefs:
        """Each probability's mean is over the teachers that could have given it."""
        mean: Beliefs = {}
        for beliefs in of_teachers:
            for parts, probabilities in beliefs.items():
                own, counts = (
                    mean.setdefault(parts, {}),
                    self.discontinuous if len(parts) > 1 else self.continuous,
                )
                for label, probability in probabilities.items():
                    own[label] = own.get(label, 0) + probability / counts[label]
        return mean


def allowed_overlaps(
    config: Config,
    schema: Schema,
    teachers: Sequence[Teacher],
    train: Sequence[Record],
    dev: Sequence[Record],
) -> list[Overlap]:
    """What tuning may choose among, the usual one first."""
    if config.overlap:
        return [config.overlap]
    of_gold = overlap_choices(train, dev, discontinuous=bool(schema.max_envelope))
    if not teachers:
        return of_gold
    # Gold that lacks some labels shows too little overlap, so the teachers' is the least there may be.
    usual = max([*of_gold[:1], *(each.manifest.decision.overlap for each in teachers)], key=OVERLAPS.index)
    return [usual, *(each for each in of_gold if OVERLAPS.index(each) > OVERLAPS.index(usual))]
