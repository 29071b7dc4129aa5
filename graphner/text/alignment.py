"""Edits a text, and maps offsets between it and the result."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import repeat
from operator import add
from typing import NamedTuple

from graphner.data.nesting import Span

# The characters from a start to an end, and what replaces them.
Edit = tuple[int, int, str]


class Alignment(NamedTuple):
    """Leads from one text to another: the spans `here` stand for those `there`, and all else is the same.

    A span takes in all that its characters stand for, and nothing at its edges that only the other text has.
    Offsets are given in order, and count from `shift` in both texts.
    """

    here: list[Span]
    there: list[Span]

    def inverse(self) -> Alignment:
        return Alignment(self.there, self.here)

    def starts(self, offsets: list[int], shift: int = 0) -> list[int]:
        return self._moved(offsets, shift, are_ends=False)

    def ends(self, offsets: list[int], shift: int = 0) -> list[int]:
        return self._moved(offsets, shift, are_ends=True)

    def spans(self, spans: list[Span]) -> list[Span]:
        """These may be in any order."""
        starts, ends = sorted(start for start, _ in spans), sorted(end for _, end in spans)
        moved_start = dict(zip(starts, self.starts(starts), strict=True))
        moved_end = dict(zip(ends, self.ends(ends), strict=True))
        return [(moved_start[start], moved_end[end]) for start, end in spans]

    def _moved(self, offsets: list[int], shift: int, *, are_ends: bool) -> list[int]:
        """It takes a step of Python for each edit, and none for each offset."""
        bisect = bisect_right if are_ends else bisect_left
        moved: list[int] = []
        distance = 0
        for (start, end), (other_start, other_end) in zip(self.here, self.there, strict=True):
            before, after = bisect(offsets, shift + start), bisect(offsets, shift + end)
            moved += map(add, offsets[len(moved) : before], repeat(distance))
            if after > before:
                moved += repeat(shift + (other_end if are_ends else other_start), after - before)
            distance = other_end - end
        moved += map(add, offsets[len(moved) :], repeat(distance))
        return moved


def edited(text: str, edits: Iterable[Edit]) -> tuple[str, Alignment]:
    """The result, and the way from it back to `text`. `edits` are in order, and do not overlap.

    >>> text, alignment = edited("a <b>cd</b>", [(2, 5, ""), (7, 11, "")])
    >>> text, alignment.spans([(2, 4)])
    ('a cd', [(5, 7)])
    """
    alignment = Alignment([], [])
    parts: list[str] = []
    done = growth = 0
    for start, end, replacement in edits:
        parts += text[done:start], replacement
        done = end
        if end - start != 1 or len(replacement) != 1:
            alignment.here.append((start + growth, start + growth + len(replacement)))
            alignment.there.append((start, end))
            growth += len(replacement) - (end - start)
    parts.append(text[done:])
    return "".join(parts), alignment
