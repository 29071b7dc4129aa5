"""Finds entities with a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import HeteroData

from graphner import hardware, metrics, storage
from graphner.batching import budget_batches, loader
from graphner.decoding import Candidate, candidates, decode
from graphner.encoders import PieceTokenizer
from graphner.errors import GraphnerError
from graphner.featurizer import Featurizer
from graphner.models import SpanModel
from graphner.nesting import Span
from graphner.nn.quantized import quantize_linears
from graphner.parsing.passages import Passage
from graphner.records import Entity, Record, Sentence, Text

Item = str | Sequence[str] | Record

# `pipe` reads this far ahead, to find sentences of like length to batch.
_WORDS_AHEAD = 25_000
_CPU_BATCH_PIECES, _GPU_BATCH_PIECES = 1_536, 16_384


class Recognizer:
    """A model with its tokenizer and decision threshold. `graphner.load` and `graphner.train` make one."""

    def __init__(
        self, model: SpanModel, tokenizer: PieceTokenizer, *, threshold: float = 0.5, precision: str = "fp32"
    ) -> None:
        self.model = model
        self.featurizer = Featurizer(tokenizer, model.schema)
        self.threshold = threshold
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
        return self._pipe(map(as_record, items))

    def annotate(self, items: Iterable[Item]) -> Iterator[Record]:
        """Like `pipe`, but yields records whose entities are the predicted ones."""
        records, to_read = tee(map(as_record, items))
        for record, entities in zip(records, self.pipe(to_read), strict=True):
            yield record.with_entities(entities)

    def evaluate(self, gold: Sequence[Record], *, train: Iterable[Record] | None = None) -> dict[str, Any]:
        return metrics.score(gold, list(self.annotate(gold)), train=train)

    def save(self, folder: str | Path) -> None:
        if self.precision == "int8":
            raise GraphnerError(
                "a model loaded in int8 has lost its full weights. Load it in fp32 to save it."
            )
        storage.save(Path(folder), self.model, self.featurizer.tokenizer, self.threshold)

    def _pipe(self, records: Iterable[Record]) -> Iterator[list[Entity]]:
        found: dict[Candidate, Span] = {}
        for steps in self._chunks(records):
            passages = [step for step in steps if isinstance(step, Passage)]
            scored = iter(self._candidates([self.featurizer(passage.sentence) for passage in passages]))
            for step in steps:
                if isinstance(step, Passage):
                    for score, start, end, span_class in next(scored):
                        if start in step.owned:
                            candidate = Candidate(score, step.first + start, step.first + end, span_class)
                            found[candidate] = step.to_record(start, end)
                else:
                    yield decode(step, found, self.model.schema)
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

    def _candidates(self, graphs: list[HeteroData]) -> list[list[Candidate]]:
        device = self.device
        batches = budget_batches(graphs, _CPU_BATCH_PIECES if device.type == "cpu" else _GPU_BATCH_PIECES)
        found: dict[int, list[Candidate]] = {}
        if self.model.training:
            self.model.eval()
        with torch.no_grad(), hardware.autocast(device, self.precision):
            for indices, batch in zip(batches, loader(graphs, batches), strict=True):
                batch = batch.to(device)
                found.update(zip(indices, candidates(self.model(batch), batch, self.threshold), strict=True))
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
    model, tokenizer, threshold = storage.load(Path(folder))
    if precision == "int8":
        quantize_linears(model.encoder)
    return Recognizer(model.to(place).eval(), tokenizer, threshold=threshold, precision=precision)
