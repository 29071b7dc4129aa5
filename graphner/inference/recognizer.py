"""Finds entities with a model."""

from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from graphner.config import Overlap
from graphner.corpus import Corpus, as_records
from graphner.corpus.label_map import Labels
from graphner.data.records import Entity, Record
from graphner.decoding.decision import Decision
from graphner.decoding.entities import accept, as_entities
from graphner.decoding.overlap import OVERLAPS
from graphner.decoding.pooling import pool
from graphner.errors import GraphnerError
from graphner.inference.items import Item, as_record_stream
from graphner.inference.pipeline import scored_documents
from graphner.inference.scorer import Scorer
from graphner.manifest.contents import Manifest
from graphner.manifest.folder import write_model
from graphner.manifest.lock import locked
from graphner.scoring.metrics import score


class Recognizer:
    """A model that is ready to use. `graphner.load` and `graphner.train` make one.

    Wherever they are taken, `threshold` is the least score to keep and `overlap` is "flat", "nested" or
    "any". Each replaces the value that was tuned on dev data.
    """

    def __init__(self, manifest: Manifest, scorer: Scorer) -> None:
        self.manifest = manifest
        self.scorer = scorer

    @property
    def labels(self) -> list[str]:
        return self.manifest.schema.labels

    @property
    def decision(self) -> Decision:
        return self.manifest.decision

    @property
    def model(self) -> Any:
        """The main `SpanModel`, which is a torch module."""
        if self.manifest.export:
            raise GraphnerError("an exported model has no torch layers. Load the trained folder instead.")
        return self.scorer.ensemble.main  # type: ignore[attr-defined]

    def predict(
        self, item: Item, *, threshold: float | None = None, overlap: Overlap | None = None
    ) -> list[Entity]:
        """The entities of one text, one list of tokens or one record, outer before inner."""
        (entities,) = self.pipe([item], threshold=threshold, overlap=overlap)
        return entities

    def pipe(
        self, items: Iterable[Item], *, threshold: float | None = None, overlap: Overlap | None = None
    ) -> Iterator[list[Entity]]:
        """One list of entities for each item, lazily and in order."""
        found = self._find(as_record_stream(items), self._overridden(threshold, overlap))
        return (entities for _, entities in found)

    def annotate(
        self, items: Iterable[Item], *, threshold: float | None = None, overlap: Overlap | None = None
    ) -> Iterator[Record]:
        """Like `pipe`, but yields records whose entities are the predicted ones."""
        found = self._find(as_record_stream(items), self._overridden(threshold, overlap))
        return (record.with_predictions(entities) for record, entities in found)

    def evaluate(
        self,
        gold: Corpus,
        *,
        train: Corpus | None = None,
        labels: Labels = None,
        threshold: float | None = None,
        overlap: Overlap | None = None,
    ) -> dict[str, Any]:
        """The scores of `graphner.score`. `gold` and `train` are paths, records or native dicts."""
        records = as_records(gold)
        seen = None if train is None else as_records(train)
        predicted = list(self.annotate(records, threshold=threshold, overlap=overlap))
        return score(records, predicted, train=seen, labels=labels)

    def save(self, folder: str | Path) -> None:
        """Writes the model to `folder`, in place of any model that is there."""
        with locked(Path(folder)):
            write_model(Path(folder), self.manifest, self.scorer.tokenizer, self.scorer.stored_network())

    def _overridden(self, threshold: float | None, overlap: Overlap | None) -> Decision:
        decision = self.decision
        if threshold is not None:
            if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
                raise GraphnerError(f"the threshold must be a number from 0 to 1, not {threshold!r}.")
            decision = decision.with_threshold(float(threshold))
        if overlap is not None:
            if overlap not in OVERLAPS:
                raise GraphnerError(f"overlap must be one of {', '.join(OVERLAPS)}, not {overlap!r}.")
            decision = decision._replace(overlap=overlap, nesting=None)
        return decision

    def _find(self, records: Iterable[Record], decision: Decision) -> Iterator[tuple[Record, list[Entity]]]:
        schema = self.manifest.schema
        for document in scored_documents(records, self.scorer, schema, decision):
            for (record, _), pooled in zip(document, pool(document, decision), strict=True):
                yield record, as_entities(record, accept(pooled, schema.label_sets, decision))
