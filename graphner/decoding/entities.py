"""Chooses one record's entities among its pooled candidates."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from graphner.data.nesting import Parts, nest, outer_first
from graphner.data.records import Entities, Record
from graphner.decoding.candidates import LabelSets
from graphner.decoding.decision import Decision, Scale
from graphner.decoding.overlap import compatible, well_nested
from graphner.decoding.pooling import Pooled


class Accepted(NamedTuple):
    offsets: Parts
    label: str
    score: float


def accept(pooled: Iterable[Pooled], label_sets: LabelSets, decision: Decision) -> list[Accepted]:
    """The labelled spans and fragments that become entities, outer before inner."""
    failing, usual = decision.failing_probability, decision.scale
    ranked = []
    passing: dict[Parts, list[Accepted]] = {}
    for each in pooled:
        candidate, best = each.candidate, max(each.probabilities.values())
        if best >= failing and candidate.boundary >= decision.boundary:
            scale = usual if len(candidate.tokens) == 1 else decision.discontinuous or usual
            passing[candidate.tokens] = sorted(_passing_labels(each, label_sets, scale))
            if passing[candidate.tokens]:
                ranked.append((best, candidate.tokens))
    ranked.sort(reverse=True)
    taken = compatible([tokens for _, tokens in ranked], decision.overlap)
    if decision.nesting is not None:
        labels = {tokens: [each.label for each in passing[tokens]] for tokens in taken}
        taken = well_nested(labels, decision.nesting)
    return [each for tokens in sorted(taken, key=outer_first) for each in passing[tokens]]


def _passing_labels(pooled: Pooled, label_sets: LabelSets, scale: Scale) -> Iterator[Accepted]:
    """The likeliest label, and any others that shared a span with it in training, if they score enough."""
    probabilities = pooled.probabilities
    chosen: set[str] = set()
    for label in sorted(probabilities, key=probabilities.__getitem__, reverse=True):
        score = round(scale.score(probabilities[label]), 4)
        if score < scale.threshold:
            return
        if not chosen or any(label in together and chosen.issubset(together) for together in label_sets):
            chosen.add(label)
            yield Accepted(pooled.candidate.offsets, label, score)


def as_entities(record: Record, accepted: list[Accepted]) -> Entities:
    places = nest([each.offsets for each in accepted])
    entities = [
        record.entity_at(parts, label, text=record.surface_of(parts), score=score, depth=depth, parent=parent)
        for (parts, label, score), (depth, parent) in zip(accepted, places, strict=True)
    ]
    return Entities(entities, record)
