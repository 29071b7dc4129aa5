"""Counts the gold entities that a model cannot find, and says why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from graphner.config import Overlap
from graphner.data.gold import gold_entities, gold_spans
from graphner.data.nesting import Parts, Span, envelope, outer_first
from graphner.data.records import Record, Text
from graphner.decoding.overlap import compatible
from graphner.manifest.schema import Schema
from graphner.text.normalizer_fitting import lost_spans
from graphner.training.examples import examples_of
from graphner.training.schema_fitting import width, with_edges

_CLASHES = {"flat": "overlapping another, which too few do", "nested": "crossing another, which too few do"}


def out_of_reach(records: Iterable[Record], schema: Schema, overlap: Overlap) -> dict[str, list[str]]:
    """For each reason, the place of each entity."""
    places = defaultdict(list)
    for record in records:
        for parts, reason in _unreachable(record, schema, overlap):
            quoted = repr(record.surface_of(parts)[:60])
            places[reason].append(f"{quoted} at {record.origin}" if record.origin else quoted)
    return dict(places)


def reach_report(split: str, places_by_reason: dict[str, list[str]]) -> Iterator[str]:
    for reason, places in places_by_reason.items():
        count = "1 entity" if len(places) == 1 else f"{len(places)} entities"
        yield f"Out of reach in {split}: {count} {reason}. The first is {places[0]}."


def _unreachable(record: Record, schema: Schema, overlap: Overlap) -> Iterator[tuple[Parts, str]]:
    envelopes = bool(schema.max_envelope)
    reached = {parts for example in examples_of(record, schema) for parts in example.reached}
    together = set(compatible(sorted(reached, key=outer_first), overlap))
    gold = gold_entities(record, discontinuous=True)
    missed = sorted(gold.keys() - together)
    if not missed:
        return
    of_spans = gold_spans(record, envelopes=envelopes)
    (edges,) = with_edges([record], envelopes=envelopes)
    lost = lost_spans(schema.segmenter.rules.normalizer, edges) if isinstance(edges, Text) else set()
    for parts in missed:
        if parts in reached:
            reason = _CLASHES[overlap]
        elif not envelopes and (len(parts) > 1 or parts[0] not in of_spans):
            reason = "in several fragments, which this model does not learn"
        else:
            reason = _reason(record, parts, of_spans[envelope(parts)], schema, lost)
        yield from [(parts, reason)] * len(gold[parts])


def _reason(record: Record, parts: Parts, labels: frozenset[str], schema: Schema, lost: set[Span]) -> str:
    if labels not in schema.class_of:
        return "with a label, or a set of labels on one span, that the training data lacks"
    tokens = width(record, envelope(parts), schema.segmenter.rules)
    if len(parts) > 1 and tokens > schema.max_envelope:
        return f"in fragments that spread over more than {schema.max_envelope} tokens"
    if tokens > schema.max_width:
        return f"longer than max_width, {schema.max_width} tokens"
    if not lost.isdisjoint(parts):
        return "with an edge in markup, or in something else that normalising changes"
    return "with a boundary inside a word that is too rare for a stored rule, or across a sentence end"
