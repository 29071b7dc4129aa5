"""Lays sentences' word pieces out in the windows that an encoder reads."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple


class PieceLayout(NamedTuple):
    """The pieces stand window after window, so one in an overlap appears twice. Only one copy is pooled.

    ids:            of every piece, with the encoder's special ones round each window
    window_lengths: the pieces in each window
    pooled:         the positions in `ids` of the pieces that make up the words
    words:          the word that each of those belongs to
    """

    ids: list[int]
    window_lengths: list[int]
    pooled: list[int]
    words: list[int]


def windows(length: int, size: int) -> Iterator[tuple[range, range]]:
    """Covers `length` pieces with windows of at most `size` that overlap by a quarter.

    Yields each window and the part of it that it speaks for. Those parts hold every piece once, each
    with context on both sides.
    """
    context = size // 8
    done = 0
    while done < length:
        start = max(min(done - context, length - size), 0)
        end = min(start + size, length)
        owned = range(done, end if end == length else end - context)
        yield range(start, end), owned
        done = owned.stop


def lay_out(
    sentences: Iterable[Sequence[Sequence[int]]],
    *,
    window: int,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
) -> PieceLayout:
    """Each sentence is its words' pieces, and has windows of its own. Words count on through the sentences.

    `prefix` and `suffix` are the encoder's special ids, and count towards `window`.
    """
    layout = PieceLayout([], [], [], [])
    first_word = 0
    for pieces_of_words in sentences:
        pieces = list(chain.from_iterable(pieces_of_words))
        layout.words.extend([word for word, own in enumerate(pieces_of_words, first_word) for _ in own])
        first_word += len(pieces_of_words)
        for seen, owned in windows(len(pieces), window - len(prefix) - len(suffix)):
            shift = len(layout.ids) + len(prefix) - seen.start
            layout.pooled.extend(range(owned.start + shift, owned.stop + shift))
            layout.ids.extend([*prefix, *pieces[seen.start : seen.stop], *suffix])
            layout.window_lengths.append(len(prefix) + len(seen) + len(suffix))
    return layout
