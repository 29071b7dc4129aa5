"""Finds entities with a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import HeteroData

from graphner import hardware, metrics, storage
from graphner.batching import budget_batches
from graphner.decoding import Candidate, Thresholds, candidates, decode
from graphner.encoders import PieceTokenizer
from graphner.errors import GraphnerError
from graphner.featurizer import Featurizer
from graphner.models import SpanModel, SpanScores
from graphner.nesting import Span
from graphner.nn.quantized import quantize_linears
from graphner.parsing.passages import Passage
from graphner.records import Entity, Record, Sentence, Text

Item = str | Sequence[str] | Record

# `pipe` reads this far ahead, to find sentences of like length to batch.
_WORDS_AHEAD = 25_000
CPU_BATCH_PIECES, GPU_BATCH_PIECES = 1_024, 16_384


class Recognizer:
    """A model with its tokenizer and decision thresholds. `graphner.load` and `graphner.train` make one."""

    def __init__(
        self,
        model: SpanModel,
        tokenizer: PieceTokenizer,
        *,
        thresholds: Thresholds | None = None,
        precision: str = "fp32",
    ) -> None:
        self.model = model
        self.featurizer = Featurizer(tokenizer, model.schema, model.config)
        self.thresholds = thresholds or Thresholds()
        self.precision = precision

    @property
    def labels(self) -> list[str]:
        return self.model.schema.labels

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def predict(self, item: Item) -> list[Entity]:
        """The entities of one text, one list of tokens or one record, outer before inner."""
        (entities,) = self.pipe([item])
        return entities

    def pipe(self, items: Iterable[Item]) -> Iterator[list[Entity]]:
        """One list of entities for each item, lazily and in order."""
        if isinstance(items, str):
            raise GraphnerError("pipe takes many items. For one text, call predict.")
        schema = self.model.schema
        return (decode(record, found, schema) for record, found in self.candidates(map(as_record, items)))

    def annotate(self, items: Iterable[Item]) -> Iterator[Record]:
        """Like `pipe`, but yields records whose entities are the predicted ones."""
        for record, found in self.candidates(map(as_record, items)):
            yield record.with_entities(decode(record, found, self.model.schema))

    def evaluate(self, gold: Sequence[Record], *, train: Iterable[Record] | None = None) -> dict[str, Any]:
        return metrics.score(gold, list(self.annotate(gold)), train=train)

    def save(self, folder: str | Path) -> None:
        if self.precision == "int8":
            raise GraphnerError(
                "a model loaded in int8 has lost its full weights. Load it in fp32 to save it."
            )
        storage.save(Path(folder), self.model, self.featurizer.tokenizer, self.thresholds)

    def scores(self, batch: HeteroData) -> SpanScores:
        """The model's output for a batch from `featurizer.batches`, which moves to the model's device."""
        if self.model.training:
            self.model.eval()
        device = self.device
        with torch.no_grad(), hardware.autocast(device, self.precision):
            return self.model(batch.to(device))

    def candidates(self, records: Iterable[Record]) -> Iterator[tuple[Record, dict[Candidate, Span]]]:
        """Each record with the spans that reach the thresholds, before decoding."""
        found: dict[Candidate, Span] = {}
        for steps in self._chunks(records):
            scored = iter(self._score([step.sentence for step in steps if isinstance(step, Passage)]))
            for step in steps:
                if isinstance(step, Passage):
                    for candidate in next(scored):
                        start, end = candidate.start, candidate.end
                        if start in step.owned:
                            placed = candidate._replace(start=step.first + start, end=step.first + end)
                            found[placed] = step.to_record(start, end)
                else:
                    yield step, found
                    found = {}

    def _chunks(self, records: Iterable[Record]) -> Iterator[list[Passage | Record]]:
        """Each record's passages and then the record itself, in lists of bounded size."""
        schema = self.model.schema
        steps: list[Passage | Record] = []
        words = 0
        for record in records:
            for passage in schema.segmenter.passages(record, schema.max_width):
                if words >= _WORDS_AHEAD:
                    yield steps
                    steps, words = [], 0
                steps.append(passage)
                words += len(passage.sentence.tokens)
            steps.append(record)
            words += 1
            if words >= _WORDS_AHEAD:
                yield steps
                steps, words = [], 0
        yield steps

    def _score(self, sentences: list[Sentence]) -> list[list[Candidate]]:
        graphs = self.featurizer.graphs(sentences)
        batches = budget_batches(graphs, CPU_BATCH_PIECES if self.device.type == "cpu" else GPU_BATCH_PIECES)
        found: dict[int, list[Candidate]] = {}
        for indices, batch in zip(batches, self.featurizer.batches(graphs, batches), strict=True):
            found.update(zip(indices, candidates(self.scores(batch), batch, self.thresholds), strict=True))
        return [found[index] for index in range(len(graphs))]


def as_record(item: Item) -> Record:
    if isinstance(item, Sentence | Text):
        return item
    if isinstance(item, str):
        return Text(item)
    if isinstance(item, list | tuple):
        return Sentence(item)
    raise GraphnerError(f"an item is a str, a list of tokens or a record, not {type(item).__name__}.")


def load(folder: str | Path, *, device: str = "auto", precision: str = "auto") -> Recognizer:
    """Opens a model folder. It needs no network and no model cache."""
    place = hardware.choose_device(device)
    precision = hardware.choose_precision(precision, place)
    model, tokenizer, thresholds = storage.load(Path(folder))
    if precision == "int8":
        quantize_linears(model.encoder)
    return Recognizer(model.to(place).eval(), tokenizer, thresholds=thresholds, precision=precision)
