"""Tokenises a long text a stretch at a time, so that memory stays flat."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from operator import add, itemgetter
from typing import NamedTuple

from graphner.data.nesting import Span
from graphner.text.markup import LONGEST_MARKUP

# In characters. Each stretch is read with some context on both sides, so that its edges do not show.
STRETCH, CONTEXT = 65_536, LONGEST_MARKUP + 100

_start, _end = itemgetter(0), itemgetter(1)


class Tokens(NamedTuple):
    """A list of each kind, with an item for each token.

    words:   as the model reads them
    offsets: in the source. They are in order, and never overlap
    glued:   whether it follows no white space
    opens:   whether a sentence seems to start at it
    """

    words: list[str]
    offsets: list[Span]
    glued: list[bool]
    opens: list[bool]

    def part(self, start: int, end: int | None = None) -> Tokens:
        return Tokens._make(column[start:end] for column in self)

    def followed_by(self, more: Tokens) -> Tokens:
        return Tokens._make(map(add, self, more, strict=True))

    def without_overlaps(self) -> Tokens:
        """Tokens that came from one character of the source become one."""
        merged = Tokens([], [], [], [])
        for word, span, glued, opens in zip(*self, strict=True):
            if merged.words and span[0] < merged.offsets[-1][1]:
                merged.words[-1] += word
                merged.offsets[-1] = merged.offsets[-1][0], span[1]
            else:
                merged.words.append(word)
                merged.offsets.append(span)
                merged.glued.append(glued)
                merged.opens.append(opens)
        return merged


def in_stretches(text: str, tokenize: Callable[[str, int], Tokens]) -> Iterator[Tokens]:
    """`tokenize` takes a slice of the text, and the offset at which it starts."""
    begin = done = 0
    size = STRETCH
    while done + size + CONTEXT < len(text):
        tokens = tokenize(text[begin : done + size + CONTEXT], begin)
        settled = _after(tokens.part(0, bisect_right(tokens.offsets, done + size, key=_end)), done)
        if not settled.words:  # one word, or white space, fills the stretch
            size *= 2
            continue
        yield settled
        size, done = STRETCH, settled.offsets[-1][1]
        behind = bisect_right(tokens.offsets, done - CONTEXT, key=_start)
        if behind:
            begin = tokens.offsets[behind - 1][0]
    tokens = tokenize(text[begin:], begin)
    yield _after(tokens, done) if done else tokens


def _after(tokens: Tokens, done: int) -> Tokens:
    rest = tokens.part(bisect_right(tokens.offsets, done, key=_end))
    if rest.words:
        # Two stretches could read the same characters differently, and none may be read twice.
        rest.offsets[0] = max(rest.offsets[0][0], done), rest.offsets[0][1]
    return rest
