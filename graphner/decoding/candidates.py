"""The spans that may be entities, with a probability for each label."""

from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

import numpy as np

from graphner.data.nesting import Parts
from graphner.data.records import Record
from graphner.decoding.fragments import count_pairs, readings
from graphner.text.passages import Passage

LabelSets = Sequence[Sequence[str]]


# A fragment, a gap and another fragment.
NARROWEST_ENVELOPE = 3


class Envelopes(NamedTuple):
    """The likely spans that a model has looked into for fragments.

    places: (envelopes, 3) the sentence, start and end of each
    pairs:  (pairs, 2, members) for their pairs of words, the probabilities of a fragment and of an edge
    """

    places: np.ndarray
    pairs: np.ndarray

    def pairs_by_place(self) -> dict[tuple[int, int, int], np.ndarray]:
        by_place, taken = {}, 0
        for sentence, start, end in self.places.tolist():
            count = count_pairs(end - start)
            by_place[sentence, start, end] = self.pairs[taken : taken + count]
            taken += count
        return by_place


class SpanProbabilities(NamedTuple):
    """What a scorer gives for a batch of sentences: a row for each span that may be an entity.

    sentence, start, end: (spans,) the sentence's place in the batch, and the span's tokens in it
    boundary:             (spans,) the probability of its less likely end, or 1 if the model has none
    classes:              (spans, members, label sets) each ensemble member's probabilities
    envelopes:            None unless the model finds discontinuous entities
    """

    sentence: np.ndarray
    start: np.ndarray
    end: np.ndarray
    boundary: np.ndarray
    classes: np.ndarray
    envelopes: Envelopes | None = None


class Candidate(NamedTuple):
    """A span or some fragments, with each ensemble member's probability for each of its likely labels.

    `tokens` counts its record's tokens, and `offsets` is in the record's own unit.
    """

    tokens: Parts
    offsets: Parts
    labels: dict[str, list[float]]
    boundary: float = 1.0


class ScoredRecord(NamedTuple):
    record: Record
    candidates: list[Candidate]


def label_totals(classes: np.ndarray, label_sets: LabelSets) -> tuple[list[str], np.ndarray]:
    """The labels, and the probability of each, which is the sum over the label sets that hold it.

    Shapes: classes (..., label sets) -> (..., labels)
    """
    labels = sorted({label for label_set in label_sets for label in label_set})
    holds = np.array([[label in label_set for label in labels] for label_set in label_sets], classes.dtype)
    return labels, np.einsum("...s,sl->...l", classes, holds)


def candidates_of_passages(
    scored: SpanProbabilities, passages: Sequence[Passage], label_sets: LabelSets, min_probability: float
) -> list[list[Candidate]]:
    """The spans that each passage answers for, and for which any member gives a label `min_probability`."""
    labels, totals = label_totals(scored.classes, label_sets)
    rows, columns = np.nonzero(totals.max(axis=1) >= min_probability)
    labels_of_rows: dict[int, dict[str, list[float]]] = {}
    likely = totals[rows, :, columns].tolist()
    for row, column, of_members in zip(rows.tolist(), columns.tolist(), likely, strict=True):
        labels_of_rows.setdefault(row, {})[labels[column]] = of_members

    indices, starts, ends, boundaries = (column.tolist() for column in scored[:4])
    pairs_by_place = scored.envelopes.pairs_by_place() if scored.envelopes else {}
    candidates: list[list[Candidate]] = [[] for _ in passages]
    for row, own in labels_of_rows.items():
        index, start, end = indices[row], starts[row], ends[row]
        passage = passages[index]
        if start not in passage.owned:
            continue
        pairs = pairs_by_place.get((index, start, end))
        if pairs is None:
            tokens = passage.first + start, passage.first + end
            candidates[index].append(
                Candidate((tokens,), (passage.to_record(start, end),), own, boundaries[row])
            )
            continue
        for parts, shared in _divided(own, pairs, end - start, min_probability):
            in_record = tuple(
                (passage.first + start + low, passage.first + start + high) for low, high in parts
            )
            offsets = tuple(passage.to_record(start + low, start + high) for low, high in parts)
            candidates[index].append(Candidate(in_record, offsets, shared, boundaries[row]))
    return candidates


def _divided(
    of_envelope: dict[str, list[float]], pairs: np.ndarray, width: int, min_probability: float
) -> Iterator[tuple[Parts, dict[str, list[float]]]]:
    """Each likely reading of an envelope, whose probability is the envelope's times its own."""
    least = min_probability / max(map(max, of_envelope.values()))
    for parts, of_reading in readings(pairs.tolist(), width, least):
        products = {label: list(map(mul, own, of_reading, strict=True)) for label, own in of_envelope.items()}
        if likely := {label: own for label, own in products.items() if max(own) >= min_probability}:
            yield parts, likely
