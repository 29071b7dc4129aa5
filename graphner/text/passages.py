"""Cuts a record into the passages that a model reads."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphner.data.nesting import Span
from graphner.data.records import Record, Sentence
from graphner.text.stretches import Tokens
from graphner.text.tokens import TokenRules

LONGEST_SENTENCE = 160


class Passage(NamedTuple):
    """Tokens that are read together, in their normal form.

    A passage may overlap its neighbours, and answers only for the entities that start in `owned`.

    first:   the position of its first token among all of the record's tokens
    offsets: each token's characters, if the record is a Text
    """

    sentence: Sentence
    owned: range
    first: int = 0
    offsets: list[Span] | None = None

    def to_record(self, start: int, end: int) -> Span:
        return (self.offsets[start][0], self.offsets[end - 1][1]) if self.offsets else (start, end)

    def from_record(self, start: int, end: int) -> Span | None:
        """The tokens that make up exactly this span of the record, if there are any."""
        if not self.offsets:
            return start, end
        first = bisect_left(self.offsets, start, key=lambda span: span[0])
        last = bisect_left(self.offsets, end, key=lambda span: span[1])
        exact = first <= last < len(self.offsets) and self.to_record(first, last + 1) == (start, end)
        return (first, last + 1) if exact else None

    def within_reach(self, spans: Sequence[Span], max_width: int) -> Iterator[tuple[Span, Span]]:
        """Those of the record's sorted `spans` that a model can find here, each with its tokens."""
        low, high = self.to_record(0, len(self.sentence.tokens))
        for span in spans[bisect_left(spans, (low, 0)) : bisect_left(spans, (high, 0))]:
            tokens = self.from_record(*span)
            if tokens and tokens[1] - tokens[0] <= max_width:
                yield span, tokens


@dataclass(frozen=True)
class Segmenter:
    """A tokenised sentence is one passage. A text is tokenised and cut at guessed sentence ends.

    pack:    sentences are joined until a passage has this many tokens
    margin:  tokens read beyond a guessed end on either side, so that an entity can cross it
    spacing: the model is told which tokens follow no white space
    """

    rules: TokenRules = field(default_factory=TokenRules)
    pack: int = 0
    margin: int = 0
    spacing: bool = False

    def passages(self, record: Record, max_width: int) -> Iterator[Passage]:
        """Lazily, so a long text is never held as tokens. A record with no tokens has no passages."""
        if isinstance(record, Sentence):
            if record.tokens:
                yield Passage(self.rules.normalizer.sentence(record), range(len(record.tokens)))
            return
        longest = self.pack + max(LONGEST_SENTENCE, 2 * max_width)
        overlap = max(max_width, self.margin)
        stretches = self.rules.stretches(record.text)
        held = next(stretches)
        # `held` starts at the record's token `first`. The next passage reads from `low`, owns from `begin`.
        first = low = begin = 0
        while True:
            while len(held.words) < begin + longest + overlap and (more := next(stretches, None)):
                held = held.part(low).followed_by(more)
                first, low, begin = first + low, 0, begin - low
            if begin == len(held.words):
                return
            limit = min(begin + longest, len(held.words))
            try:
                end, margin = held.opens.index(True, begin + max(self.pack, 1), limit), self.margin
            except ValueError:
                # With no sentence end in sight the cut is blind, so any entity might lie across it.
                end, margin = limit, overlap
            sentence = self._sentence(held, low, end + margin)
            yield Passage(
                sentence, range(begin - low, end - low), first + low, held.offsets[low : end + margin]
            )
            low, begin = max(end - margin, low), end

    def tokens_with_starts(self, text: str) -> Iterator[tuple[Span, bool]]:
        """Each token, and whether a sentence seems to start at it."""
        for tokens in self.rules.stretches(text):
            yield from zip(tokens.offsets, tokens.opens, strict=True)

    def as_one_sentence(self, record: Record) -> Sentence:
        if isinstance(record, Sentence):
            return self.rules.normalizer.sentence(record)
        tokens = self.rules.tokens(record.text)
        return Sentence(tokens.words, glued=tokens.glued if self.spacing else None)

    def _sentence(self, tokens: Tokens, start: int, end: int) -> Sentence:
        return Sentence.unchecked(tokens.words[start:end], tokens.glued[start:end] if self.spacing else None)
