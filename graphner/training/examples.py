"""Cuts gold records into labelled passages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from graphner.data.gold import Gold, by_envelope, gold_entities
from graphner.data.nesting import Parts, Span, envelope
from graphner.data.records import Record, Sentence
from graphner.manifest.schema import Schema
from graphner.text.passages import Passage


class Example(NamedTuple):
    """A passage with the gold that a model can find in it, in its own tokens.

    gold:     the labels of each span. A discontinuous entity's span is its envelope
    readings: the parts of each entity, with the probability 1
    reached:  the entities that it answers for, in its record's offsets
    """

    sentence: Sentence
    gold: Gold
    readings: dict[Parts, float]
    reached: list[Parts]


class Places:
    """Some entities of a record, in its offsets, to be looked up in each of its passages."""

    def __init__(self, entities: Iterable[Parts], schema: Schema) -> None:
        self.schema = schema
        self.of_envelope: defaultdict[Span, list[Parts]] = defaultdict(list)
        for parts in entities:
            self.of_envelope[envelope(parts)].append(parts)
        self.envelopes = sorted(self.of_envelope)

    def within_reach(self, passage: Passage) -> Iterator[tuple[Parts, Parts]]:
        """Those that a model can find in the passage, each with its tokens."""
        for span, (start, end) in passage.within_reach(self.envelopes, self.schema.max_width):
            for parts in self.of_envelope[span]:
                if len(parts) == 1:
                    yield parts, ((start, end),)
                elif end - start <= self.schema.max_envelope and (tokens := _fragments_in(passage, parts)):
                    yield parts, tokens


def _fragments_in(passage: Passage, parts: Parts) -> Parts | None:
    """Each must be whole tokens, with at least one token before the next."""
    tokens = tuple(filter(None, (passage.from_record(*part) for part in parts)))
    are_apart = all(before[1] < after[0] for before, after in pairwise(tokens))
    return tokens if len(tokens) == len(parts) and are_apart else None


def examples_of(record: Record, schema: Schema) -> Iterator[Example]:
    labels = gold_entities(record, discontinuous=bool(schema.max_envelope))
    places = Places(labels, schema)
    for passage in schema.segmenter.passages(record, schema.max_width):
        found = dict(places.within_reach(passage))
        of_spans = by_envelope({tokens: labels[parts] for parts, tokens in found.items()})
        example = Example(passage.sentence, {}, {}, [])
        for parts, tokens in found.items():
            span = envelope(tokens)
            if of_spans[span] in schema.class_of:
                example.gold[span] = of_spans[span]
                example.readings[tokens] = 1.0
                if span[0] in passage.owned:
                    example.reached.append(parts)
        yield example
