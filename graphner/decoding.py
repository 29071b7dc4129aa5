"""From span logits to entities."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch_geometric.data import HeteroData

from graphner.models import SpanScores
from graphner.nesting import Span
from graphner.records import Entities, Record, with_nesting
from graphner.schema import Schema


class Thresholds(NamedTuple):
    """The least probability of an entity's class, and of each of its ends if the model scores them."""

    score: float = 0.4
    boundary: float = 0.0


class Candidate(NamedTuple):
    """A span of tokens with its best entity class."""

    score: float
    boundary: float
    start: int
    end: int
    span_class: int


def candidates(scores: SpanScores, batch: HeteroData, thresholds: Thresholds) -> list[list[Candidate]]:
    """For each sentence, the spans that reach both thresholds."""
    chances, classes = scores.logits.float().T.contiguous().softmax(0)[1:].max(0)
    boundary = torch.ones_like(chances) if scores.boundary is None else scores.boundary
    kept = ((chances >= thresholds.score) & (boundary >= thresholds.boundary)).nonzero().squeeze(1)
    sentence = batch["span"].batch[kept]
    offset = batch["word"].ptr[sentence]
    starts, ends = scores.band.first[kept] - offset, scores.band.last[kept] - offset + 1
    columns = (sentence, chances[kept], boundary[kept], starts, ends, classes[kept] + 1)
    found: list[list[Candidate]] = [[] for _ in range(batch.num_graphs)]
    for index, *fields in zip(*(column.tolist() for column in columns), strict=True):
        found[index].append(Candidate(*fields))
    return found


def without_crossing(found: Iterable[Candidate]) -> list[Candidate]:
    """Takes spans by falling score, and skips each that crosses one already taken."""
    taken = []
    furthest_end: dict[int, int] = {}
    earliest_start: dict[int, int] = {}
    for candidate in sorted(found, reverse=True):
        start, end = candidate.start, candidate.end
        if all(
            furthest_end.get(inner, end) <= end and earliest_start.get(inner, start) >= start
            for inner in range(start + 1, end)
        ):
            taken.append(candidate)
            furthest_end[start] = max(furthest_end.get(start, end), end)
            earliest_start[end] = min(earliest_start.get(end, start), start)
    return taken


def decode(record: Record, found: dict[Candidate, Span], schema: Schema) -> Entities:
    """`found` maps each candidate, counted in the record's tokens, to its offsets in the record."""
    taken = found if schema.crossing else without_crossing(found)
    entities = [
        record.entity(*found[candidate], label, score=round(candidate.score, 4))
        for candidate in sorted(taken, key=lambda candidate: (candidate.start, -candidate.end))
        for label in schema.label_sets[candidate.span_class - 1]
    ]
    return Entities(with_nesting(record, entities), record)
