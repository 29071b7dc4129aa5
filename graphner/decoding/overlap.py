"""Which spans may stand together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import get_args

from graphner.config import Overlap
from graphner.data.nesting import Parts, contained_pairs
from graphner.decoding.decision import Nesting

# From the strictest.
OVERLAPS: tuple[Overlap, ...] = get_args(Overlap)


def compatible(entities: Sequence[Parts], overlap: Overlap) -> Iterable[Parts]:
    """Takes `entities` in their order, the best first, and skips each that clashes with one already taken."""
    if overlap == "any" or len(entities) < 2:
        return entities
    return _without_overlap(entities) if overlap == "flat" else _without_crossing(entities)


def _without_overlap(entities: Sequence[Parts]) -> Iterable[Parts]:
    covered: set[int] = set()
    for parts in entities:
        tokens = [token for start, end in parts for token in range(start, end)]
        if covered.isdisjoint(tokens):
            covered.update(tokens)
            yield parts


def _without_crossing(entities: Sequence[Parts]) -> Iterable[Parts]:
    """Discontinuous entities share words with others as a rule, so they never count as crossing."""
    furthest_end: dict[int, int] = {}  # of the spans taken that start at a token
    earliest_start: dict[int, int] = {}  # of those that end at one
    for parts in entities:
        if len(parts) > 1:
            yield parts
            continue
        start, end = parts[0]
        for inner in range(start + 1, end):
            if furthest_end.get(inner, end) > end or earliest_start.get(inner, start) < start:
                break
        else:
            furthest_end[start] = max(furthest_end.get(start, end), end)
            earliest_start[end] = min(earliest_start.get(end, start), start)
            yield parts


def well_nested(labels: Mapping[Parts, Sequence[str]], nesting: Nesting) -> Iterable[Parts]:
    """Takes entities in their order, and skips each that `nesting` keeps apart from one already taken.

    It speaks only of continuous entities.
    """
    rivals: defaultdict[Parts, list[Parts]] = defaultdict(list)
    for outer, inner in contained_pairs(parts[0] for parts in labels if len(parts) == 1):
        if not any(pair in nesting for pair in product(labels[(outer,)], labels[(inner,)])):
            rivals[(outer,)].append((inner,))
            rivals[(inner,)].append((outer,))
    beaten: set[Parts] = set()
    for parts in labels:
        if parts not in beaten:
            beaten.update(rivals.get(parts, ()))
            yield parts
