"""One probability for each label of a span: the members are mixed, and a document's mentions agree."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from graphner.data.nesting import Parts
from graphner.data.records import Record
from graphner.decoding.candidates import Candidate, ScoredRecord
from graphner.decoding.decision import UNLIKELY, Decision


class Pooled(NamedTuple):
    candidate: Candidate
    probabilities: dict[str, float]


def pool(document: Sequence[ScoredRecord], decision: Decision) -> list[list[Pooled]]:
    """The pooled candidates of each record."""
    pooled: list[list[Pooled]] = []
    mentions_of_words: defaultdict[tuple[str, ...], list[dict[str, float]]] = defaultdict(list)
    for record, candidates in document:
        pooled.append([])
        for candidate in candidates:
            probabilities = {label: decision.mix(members) for label, members in candidate.labels.items()}
            pooled[-1].append(Pooled(candidate, probabilities))
            if decision.agreement and max(probabilities.values()) >= UNLIKELY:
                mentions_of_words[_wording(record, candidate.offsets)].append(probabilities)
    for mentions in mentions_of_words.values():
        if len(mentions) > 1:
            _move_towards_mean(mentions, decision.agreement)
    return pooled


def _wording(record: Record, parts: Parts) -> tuple[str, ...]:
    """Fragments agree only with the same fragments round the same gaps."""
    if len(parts) == 1:
        return (record.surface(*parts[0]),)
    return tuple(record.surface(start, end) for start, end in pairwise(chain(*parts)))


def _move_towards_mean(mentions: list[dict[str, float]], agreement: float) -> None:
    """In place. An unlikely label counts as 0, so the result does not depend on the threshold."""
    likely = [{label: value for label, value in each.items() if value >= UNLIKELY} for each in mentions]
    mean: defaultdict[str, float] = defaultdict(float)
    for own in likely:
        for label, probability in own.items():
            mean[label] += probability / len(mentions)
    for mention, own in zip(mentions, likely, strict=True):
        mention.clear()
        for label, shared in mean.items():
            mention[label] = (1 - agreement) * own.get(label, 0.0) + agreement * shared
