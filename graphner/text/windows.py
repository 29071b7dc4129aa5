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


class SentencePieces(NamedTuple):
    """The pieces of each word of a sentence, and those of its context."""

    of_words: Sequence[Sequence[int]]
    before: Sequence[int] = ()
    after: Sequence[int] = ()


def fitting_context(sentence: SentencePieces, room: int) -> tuple[Sequence[int], Sequence[int]]:
    """The nearest `room` pieces of its context, shared evenly if both sides have enough."""
    before = min(len(sentence.before), max(room // 2, room - len(sentence.after)))
    return sentence.before[len(sentence.before) - before :], sentence.after[: room - before]


def lay_out(
    sentences: Iterable[SentencePieces],
    *,
    window: int,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
) -> PieceLayout:
    """Each sentence has windows of its own, and context where one has room. Words count on through them.

    `prefix` and `suffix` are the encoder's special ids, and count towards `window`.
    """
    layout = PieceLayout([], [], [], [])
    first_word, size = 0, window - len(prefix) - len(suffix)
    for sentence in sentences:
        pieces = list(chain.from_iterable(sentence.of_words))
        layout.words.extend([word for word, own in enumerate(sentence.of_words, first_word) for _ in own])
        first_word += len(sentence.of_words)
        before, after = fitting_context(sentence, max(size - len(pieces), 0))
        for seen, owned in windows(len(pieces), size):
            shift = len(layout.ids) + len(prefix) + len(before) - seen.start
            layout.pooled.extend(range(owned.start + shift, owned.stop + shift))
            ids = [*prefix, *before, *pieces[seen.start : seen.stop], *after, *suffix]
            layout.ids.extend(ids)
            layout.window_lengths.append(len(ids))
    return layout
