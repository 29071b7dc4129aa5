"""What a corpus says about how its entities overlap, and so what tuning may choose among."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from graphner.config import Overlap
from graphner.data.gold import gold_entities, gold_spans
from graphner.data.nesting import contained_pairs, count_crossing, count_sharing
from graphner.data.records import Record
from graphner.decoding.decision import Nesting
from graphner.decoding.overlap import OVERLAPS

# A smaller share of the entities that nest, or that cross, is taken for slips in the annotation.
_STRAY_SHARE = 0.005
# One label may be kept out of another, if at most such a share of its entities lie inside that one.
_RARE_NESTING_SHARES = (0.0, 0.005, 0.02)


class OverlapEvidence(NamedTuple):
    """How some gold entities overlap: leaving stray pairs aside, and counting every pair."""

    usual: Overlap
    loosest: Overlap


def overlap_evidence(records: Sequence[Record], *, discontinuous: bool = False) -> OverlapEvidence:
    golds = [gold_entities(record, discontinuous=discontinuous) for record in records]
    overlapping = sum(map(count_sharing, golds))
    crossing_pairs = sum(count_crossing(parts[0] for parts in gold if len(parts) == 1) for gold in golds)

    def with_more_than(strays: float) -> Overlap:
        if crossing_pairs > strays:
            return "any"
        return "nested" if overlapping > strays else "flat"

    return OverlapEvidence(with_more_than(_STRAY_SHARE * sum(map(len, golds))), with_more_than(0))


def overlap_choices(
    train: Sequence[Record], dev: Sequence[Record], *, discontinuous: bool = False
) -> list[Overlap]:
    """The corpus's usual overlap, and then the others that dev data can speak for.

    A looser one needs a gold example. A stricter one needs dev data to have what it would rule out.
    """
    corpus = overlap_evidence([*train, *dev], discontinuous=discontinuous)
    in_dev = overlap_evidence(dev, discontinuous=discontinuous)
    usual = OVERLAPS.index(corpus.usual)
    looser = OVERLAPS[usual + 1 : OVERLAPS.index(corpus.loosest) + 1]
    stricter = OVERLAPS[:usual] if OVERLAPS.index(in_dev.loosest) >= usual else ()
    return [corpus.usual, *looser, *stricter]


def nesting_choices(train: Sequence[Record]) -> list[Nesting]:
    """The pairs of labels that nest in the training data, and then fewer, without the rarest."""
    entities, inside = Counter[str](), Counter[tuple[str, str]]()
    for gold in map(gold_spans, train):
        entities.update(label for labels in gold.values() for label in labels)
        for outer, inner in contained_pairs(gold):
            inside.update(product(gold[outer], gold[inner]))
    choices = (
        tuple(sorted(pair for pair, count in inside.items() if count > share * entities[pair[1]]))
        for share in _RARE_NESTING_SHARES
    )
    return list(dict.fromkeys(choices))
