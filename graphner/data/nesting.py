"""How spans lie inside and across one another."""

from collections.abc import Iterable, Iterator, Sequence

Span = tuple[int, int]
# An entity's fragments in order, or its one span.
Parts = tuple[Span, ...]


def envelope(parts: Parts) -> Span:
    return parts[0][0], parts[-1][1]


def _size(parts: Parts) -> int:
    return sum(end - start for start, end in parts)


def outer_first(parts: Parts) -> tuple[int, int, int, Parts]:
    """Sorts by start, and puts an entity before those that it contains."""
    (start, _), (_, end) = parts[0], parts[-1]
    in_gaps = end - start - _size(parts) if len(parts) > 1 else 0
    return start, -end, in_gaps, parts


def _contains(outer: Parts, inner: Parts) -> bool:
    return all(any(low <= start and end <= high for low, high in outer) for start, end in inner)


def _with_overlapping(entities: Iterable[Parts]) -> Iterator[tuple[Parts, list[Parts]]]:
    """Each distinct entity, outer before inner, with the earlier ones that are still open at its start."""
    still_open: list[Parts] = []
    for parts in sorted(set(entities), key=outer_first):
        still_open = [other for other in still_open if other[-1][1] > parts[0][0]]
        yield parts, still_open
        still_open.append(parts)


def nest(entities: Sequence[Parts]) -> list[tuple[int, int | None]]:
    """The nesting depth and parent index of each entity.

    The parent is the smallest entity that strictly contains it. What lies in a gap between two fragments
    is not contained. Equal entities share depth and parent.
    """
    first_index = {parts: index for index, parts in reversed(list(enumerate(entities)))}
    places: dict[Parts, tuple[int, int | None]] = {}
    for parts, earlier in _with_overlapping(entities):
        places[parts] = 0, None
        if earlier and (containers := [other for other in earlier if _contains(other, parts)]):
            parent = min(containers, key=_size)
            places[parts] = places[parent][0] + 1, first_index[parent]
    return [places[parts] for parts in entities]


def contained_pairs(spans: Iterable[Span]) -> Iterator[tuple[Span, Span]]:
    """Each span that strictly contains another, with that other."""
    for (inner,), earlier in _with_overlapping((span,) for span in spans):
        yield from ((outer, inner) for (outer,) in earlier if outer[1] >= inner[1])


def count_sharing(entities: Iterable[Parts]) -> int:
    """The number of distinct entities that share a position with an earlier one."""
    return sum(
        any(low < end and start < high for other in earlier for low, high in other for start, end in parts)
        for parts, earlier in _with_overlapping(entities)
    )


def count_crossing(spans: Iterable[Span]) -> int:
    """The number of pairs that overlap while neither contains the other."""
    pairs = _with_overlapping((span,) for span in spans)
    return sum(other[1] < span[1] for (span,), earlier in pairs for (other,) in earlier)
