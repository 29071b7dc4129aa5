"""Compares one record's annotation with what a model that never saw it believes."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from graphner.data.gold import gold_spans
from graphner.data.nesting import Span
from graphner.data.records import Record

# The probability of each likely label of each likely span.
SpanBeliefs = dict[Span, dict[str, float]]

# No probability counts as nearer than this to 0 or 1.
LEAST_PROBABILITY = 0.001
# From this probability on, a span that the annotation lacks is suggested.
_WORTH_SUGGESTING = 0.2
# An annotated entity is in question only below this one.
_IN_QUESTION = 0.5
# The odds of each kind of slip, before the model is asked. There are many wrong labels and wrong ends to
# choose among, and far more spans that are no entity.
_PRIOR_ODDS = {"missed": 0.2, "label": 0.02, "boundary": 0.005, "spurious": 0.0005}


class Finding(NamedTuple):
    """`span` and `label` are the annotation's. For a missed entity, `span` is the suggested one."""

    score: float
    kind: str
    span: Span
    label: str | None
    suggested_span: Span | None
    suggested: str | None


class _Belief(NamedTuple):
    span: Span
    label: str
    probability: float


def findings_of(record: Record, beliefs: SpanBeliefs) -> Iterator[Finding]:
    """Each annotated entity and each suggestion is in at most one finding."""
    gold = gold_spans(record)
    in_fragments = {entity.span for entity in record.entities if entity.fragments}
    suggestions = sorted(
        _Belief(span, label, probability)
        for span, probabilities in beliefs.items()
        for label, probability in probabilities.items()
        if probability >= _WORTH_SUGGESTING
        and label not in gold.get(span, ())
        and span not in in_fragments
        and (record.annotated is None or label in record.annotated)
    )
    annotated = [
        _Belief(span, label, beliefs.get(span, {}).get(label, 0.0))
        for span, labels in gold.items()
        for label in sorted(labels)
    ]
    doubted = [each for each in annotated if each.probability < _IN_QUESTION]

    settled: set[_Belief] = set()
    for own, other in sorted(_replacements(doubted, suggestions), key=_same_span_and_likeliest_first):
        if settled.isdisjoint((own, other)):
            settled.update((own, other))
            kind = "label" if own.span == other.span else "boundary"
            score = _score(kind, other.probability, own.probability)
            yield Finding(score, kind, own.span, own.label, other.span, other.label)
    for own in doubted:
        if own not in settled:
            of_none = 1 - sum(beliefs.get(own.span, {}).values())
            yield Finding(
                _score("spurious", of_none, own.probability), "spurious", own.span, own.label, None, None
            )
    for other in suggestions:
        if other not in settled and other.probability >= _IN_QUESTION:
            score = _score("missed", other.probability, 1 - other.probability)
            yield Finding(score, "missed", other.span, None, other.span, other.label)


def _replacements(doubted: list[_Belief], suggestions: list[_Belief]) -> Iterator[tuple[_Belief, _Belief]]:
    """Each entity with each likelier suggestion that has its span, or has its label and overlaps it."""
    furthest_ends = list(accumulate((each.span[1] for each in suggestions), max))
    for own in doubted:
        start, end = own.span
        last = bisect_left(suggestions, end, key=lambda each: each.span[0])
        for other in suggestions[bisect_left(furthest_ends, start + 1) : last]:
            is_related = other.span == own.span or (other.label == own.label and other.span[1] > start)
            if is_related and other.probability > own.probability:
                yield own, other


def _same_span_and_likeliest_first(pair: tuple[_Belief, _Belief]) -> tuple[bool, float]:
    own, other = pair
    return own.span != other.span, own.probability - other.probability


def _score(kind: str, of_suggestion: float, of_annotation: float) -> float:
    """Bayes' rule, with the model's probabilities as the evidence."""
    odds = _PRIOR_ODDS[kind] * max(of_suggestion, LEAST_PROBABILITY) / max(of_annotation, LEAST_PROBABILITY)
    return round(odds / (1 + odds), 4)
