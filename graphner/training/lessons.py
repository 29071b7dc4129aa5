"""Passages whose gold lacks some labels, or all, with what teachers believe of those."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from graphner.data.gold import Gold
from graphner.data.nesting import Parts, Span, envelope
from graphner.data.records import Record, Sentence
from graphner.inference.probabilities import Beliefs
from graphner.manifest.schema import Schema
from graphner.training.coverage import missing_labels
from graphner.training.examples import Example, Places

# From this probability on, a teacher takes a span for an entity.
LIKELY = 0.5


class Taught(NamedTuple):
    """A teacher's probability for one class of a span of tokens."""

    start: int
    end: int
    label_class: int
    probability: float


class Lesson(NamedTuple):
    """`missing` has the labels that its gold is not complete for, and `unknown` those with no teacher."""

    sentence: Sentence
    gold: Gold
    readings: dict[Parts, float]
    missing: frozenset[str]
    unknown: frozenset[str]
    taught: list[Taught]


class LessonMaker:
    """`schema` cuts the records as it did for their examples, and the teachers know `taught_labels`.

    `out_of_reach` counts the teachers' entities that the student cannot find in its tokens.
    """

    def __init__(self, schema: Schema, taught_labels: Collection[str]) -> None:
        self.schema, self.labels, self.taught_labels = schema, schema.labels, frozenset(taught_labels)
        self.largest_first = sorted(schema.class_of.items(), key=lambda pair: -len(pair[0]))
        self.out_of_reach = 0

    def needs_teacher(self, record: Record) -> bool:
        return bool(missing_labels(record, self.taught_labels))

    def of_gold(
        self, records: Sequence[Record], examples: Iterable[Example], beliefs: Iterator[Beliefs]
    ) -> list[Lesson]:
        """It takes from `beliefs` for each record that `needs_teacher`."""
        lessons = chain.from_iterable(
            self.of_record(record, next(beliefs) if self.needs_teacher(record) else {}) for record in records
        )
        return [
            lesson._replace(
                sentence=example.sentence,
                gold=example.gold,
                readings=example.readings
                | {
                    parts: each
                    for parts, each in lesson.readings.items()
                    if envelope(parts) not in example.gold
                },
                taught=[each for each in lesson.taught if (each.start, each.end) not in example.gold],
            )
            for lesson, example in zip(lessons, examples, strict=True)
        ]

    def of_record(self, record: Record, beliefs: Beliefs) -> Iterator[Lesson]:
        """Without the record's gold."""
        missing = missing_labels(record, self.labels)
        wanted = {
            parts: {label: value for label, value in of_labels.items() if label in missing}
            for parts, of_labels in beliefs.items()
        }
        places = Places(wanted, self.schema)
        unreached = {parts for parts in wanted if max(wanted[parts].values(), default=0) >= LIKELY}
        for passage in self.schema.segmenter.passages(record, self.schema.max_width):
            readings: dict[Parts, float] = {}
            of_spans: defaultdict[Span, dict[str, float]] = defaultdict(dict)
            for parts, tokens in places.within_reach(passage):
                unreached.discard(parts)
                if self.schema.max_envelope and wanted[parts]:
                    readings[tokens] = min(sum(wanted[parts].values()), 1)
                own = of_spans[envelope(tokens)]
                own.update({label: min(own.get(label, 0) + each, 1) for label, each in wanted[parts].items()})
            taught = [
                Taught(*span, *each) for span, own in of_spans.items() for each in self.by_class(own).items()
            ]
            yield Lesson(passage.sentence, {}, readings, missing, missing - self.taught_labels, taught)
        self.out_of_reach += len(unreached)

    def by_class(self, of_labels: Mapping[str, float]) -> dict[int, float]:
        """Probabilities of classes that add up to each label's, as far as the classes allow."""
        left, of_classes = dict(of_labels), {}
        for labels, index in self.largest_first:
            if labels.issubset(left) and (shared := min(left[label] for label in labels)) > 0:
                of_classes[index] = shared
                left.update({label: left[label] - shared for label in labels})
        # Teachers with different labels may each be sure of one span.
        total = max(sum(of_classes.values()), 1)
        return {index: probability / total for index, probability in of_classes.items()}
