"""A record's entities as the spans that a model can learn."""

from collections.abc import Mapping

from graphner.data.nesting import Parts, Span, envelope
from graphner.data.records import Entity, Record, Text

Gold = dict[Span, frozenset[str]]


def trimmed_parts(record: Record, entity: Entity) -> Parts:
    """Without white space at their edges. Fragments that nothing else separates are joined."""
    parts: list[Span] = []
    for start, end in entity.parts:
        if isinstance(record, Text):
            start, end = record.trimmed(start, end)
        if parts and not record.surface(parts[-1][1], start).strip():
            start = parts.pop()[0]
        parts.append((start, end))
    return tuple(parts)


def gold_entities(record: Record, *, discontinuous: bool) -> dict[Parts, frozenset[str]]:
    """The labels of each entity's `trimmed_parts`."""
    gold: dict[Parts, frozenset[str]] = {}
    for entity in record.entities:
        if discontinuous or not entity.fragments:
            parts = trimmed_parts(record, entity)
            gold[parts] = gold.get(parts, frozenset()) | {entity.label}
    return gold


def by_envelope(entities: Mapping[Parts, frozenset[str]]) -> Gold:
    """The labels of each span, in sorted order. Fragments count as the span from the first to the last."""
    gold: Gold = {}
    for parts, labels in entities.items():
        span = envelope(parts)
        gold[span] = gold.get(span, frozenset()) | labels
    return dict(sorted(gold.items()))


def gold_spans(record: Record, *, envelopes: bool = False) -> Gold:
    """Those of the continuous entities and, with `envelopes`, of the discontinuous ones."""
    return by_envelope(gold_entities(record, discontinuous=envelopes))
