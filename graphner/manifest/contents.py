"""The manifest, which is stored as graphner.json."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from graphner.config import Config
from graphner.config.parsing import dotted
from graphner.decoding.decision import Decision
from graphner.manifest.schema import Schema

FORMAT_VERSION = 5


@dataclass(frozen=True)
class Manifest:
    """All that rebuilds a model, apart from its weights and its tokenizer.

    config, companion: the settings of the main model, and of the companion if there is one
    encoder:           the architecture, as transformers describes it
    dev_scores:        precision, recall, F1 and support, if there was dev data
    export:            for an exported model, its precision. A trained one has None
    trained_words:     the size of the most data that it has been trained on, or 0 if that is not known
    """

    config: Config
    companion: Config | None
    schema: Schema
    encoder: Mapping[str, Any]
    decision: Decision = field(default_factory=Decision)
    dev_scores: Mapping[str, float] | None = None
    export: str | None = None
    trained_words: int = 0

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "export": self.export,
            "decision": self.decision._asdict(),
            "dev_scores": self.dev_scores,
            "trained_words": self.trained_words,
            "config": self.config.flat(),
            "companion": self.companion.flat() if self.companion else None,
            "schema": asdict(self.schema),
            "encoder": self.encoder,
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(
            config=stored_config(fields["config"]),
            companion=stored_config(fields["companion"]) if fields["companion"] else None,
            schema=Schema.from_json(fields["schema"]),
            encoder=fields["encoder"],
            decision=Decision.from_json(fields["decision"]),
            dev_scores=fields["dev_scores"],
            export=fields["export"],
            trained_words=int(fields["trained_words"]),
        )


def stored_config(settings: Mapping[str, Any]) -> Config:
    """Every setting must be there, so that a change of a default never changes a stored model."""
    missing = Config().flat().keys() - dict(dotted(settings)).keys()
    if missing:
        raise KeyError(min(missing))
    return Config().updated(settings)
