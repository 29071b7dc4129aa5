"""Splits text into tokens by rules that are fitted to a corpus and stored with its model."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from itertools import accumulate, compress, count, pairwise
from operator import lt, not_
from typing import Any, Literal, Self

import regex

from graphner.data.nesting import Span
from graphner.text.known_words import read_as_known_words
from graphner.text.normalizer import Normalizer
from graphner.text.scripts import UNSPACED
from graphner.text.sentence_ends import sentence_starts
from graphner.text.stretches import Tokens, in_stretches

_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
# Combining marks, soft hyphens and zero-width joiners stay inside their word.
_WORD = rf"{_LETTER}(?:{_LETTER}|\p{{M}}|[\u00ad\u200c\u200d\u2060]+(?={_LETTER}))*+"
LONGEST_LEXICON_WORD = 12
LEXICON_WORD = regex.compile(rf"[{UNSPACED}ー]{{2,{LONGEST_LEXICON_WORD}}}")
# \X would match a flag too, but only after counting all the flags before it.
_FLAG = r"\p{Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+"
_ANY_CHARACTER = rf"{_FLAG}|(?![\s\p{{Cf}}])\X"
_PART_BOUNDARY = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})")
# They are tokens to the patterns, and white space to `str.isspace`.
_SEPARATOR_CONTROLS = "\x1c\x1d\x1e\x1f"
# Latin, Greek, Cyrillic, punctuation and symbols, without any that combines with another or is invisible.
_SIMPLE_RANGES = (
    (0, 0xAC),
    (0xAE, 0x2FF),
    (0x370, 0x482),
    (0x2010, 0x2027),
    (0x2030, 0x205E),
    (0x20A0, 0x20BF),
    (0x2100, 0x22FF),
)
_SIMPLE = "".join(chr(code) for first, last in _SIMPLE_RANGES for code in range(first, last + 1))
_NOT_SIMPLE = re.compile(
    "[^" + "".join(rf"\u{first:04x}-\u{last:04x}" for first, last in _SIMPLE_RANGES) + "]"
)
_CACHED_WORDS = 32_768


@dataclass(frozen=True)
class TokenRules:
    """Words split at white space and punctuation; in unspaced scripts each character is a token.

    unit:          "parts" also splits where case changes or digits begin (anti|CD|28)
    joiners:       punctuation that stays inside a word (IL-2)
    abbreviations: words that keep their full stop (St.)
    lexicon:       words of unspaced scripts that are one token; the longest match wins
    prefixes, suffixes: split off any word that has them (IL-2|-induced)
    exceptions:    the cuts in single words
    known_words:   the encoder's words of Thai and like scripts. A token inside one is read as all of it
    normalizer:    gives the form of the text that all these apply to
    """

    unit: Literal["words", "parts", "characters"] = "words"
    joiners: str = ""
    abbreviations: Sequence[str] = ()
    lexicon: Sequence[str] = ()
    prefixes: Sequence[str] = ()
    suffixes: Sequence[str] = ()
    exceptions: Mapping[str, Sequence[int]] = field(default_factory=dict)
    known_words: Sequence[str] = ()
    normalizer: Normalizer = field(default_factory=Normalizer)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        normalizer: Any = Normalizer.from_json(stored["normalizer"])
        return cls(**stored | {"normalizer": normalizer})

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own patterns and cache."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def stretches(self, text: str) -> Iterator[Tokens]:
        """The tokens of a text of any length, lazily."""
        return in_stretches(text, self.tokens)

    def split(self, text: str) -> Iterator[Span]:
        """The character offsets of each token, lazily."""
        for tokens in self.stretches(text):
            yield from tokens.offsets

    def count(self, text: str) -> int:
        return sum(len(tokens.words) for tokens in self.stretches(text))

    def tokens(self, source: str, shift: int = 0) -> Tokens:
        """All at once, with `shift` added to their offsets.

        This is the hot path of raw text, so plain text takes no step of Python for each token.
        """
        normal = self.normalizer(source)
        text = normal.text
        parts = self._gaps_and_words(text)
        words = parts[1::2]
        bounds = list(accumulate(map(len, parts), initial=shift))
        starts, ends = bounds[1:-1:2], bounds[2::2]
        if text.isascii() and not any(map(text.__contains__, _SEPARATOR_CONTROLS)):
            glued = list(map(not_, parts[:-1:2]))
        else:
            glued = [not text[start - shift - 1].isspace() for start in starts]
        if words and not parts[0]:
            glued[0] = False
        if self.known_words:
            read_as_known_words(words, glued, self._known_words)
        opens = [False] * len(words)
        for start in sentence_starts(text, self._spaced_abbreviations):
            index = bisect_left(starts, shift + start)
            if index < len(words):
                opens[index] = True
        for alignment in reversed(normal.alignments):
            starts, ends = alignment.starts(starts, shift), alignment.ends(ends, shift)
        tokens = Tokens(words, list(zip(starts, ends, strict=True)), glued, opens)
        overlap = normal.alignments and any(map(lt, starts[1:], ends, strict=False))
        return tokens.without_overlaps() if overlap else tokens

    def cuts(self, word: str) -> list[int]:
        """The positions inside a word at which it is split."""
        prefixes, suffixes = self._affixes
        cuts = set(self.exceptions.get(word, ()))
        if self.unit == "parts":
            cuts.update(match.start() for match in _PART_BOUNDARY.finditer(word))
        if word.startswith(prefixes):
            cuts.update(len(prefix) for prefix in prefixes if word.startswith(prefix))
        if word.endswith(suffixes):
            cuts.update(len(word) - len(suffix) for suffix in suffixes if word.endswith(suffix))
        return sorted(cut for cut in cuts if 0 < cut < len(word))

    def _gaps_and_words(self, text: str) -> list[str]:
        """The text in parts: what lies before the first token, that token, what lies before the next..."""
        if text.isascii() or not _NOT_SIMPLE.search(text):
            parts = self._simple_pattern.split(text)
        elif self.lexicon:
            parts = self._split_by_lexicon(text)
        else:
            parts = self._pattern.split(text)
        if self._cached_cuts is None:
            return parts
        cuts = list(map(self._cached_cuts, parts[1::2]))
        return _cut(parts, cuts) if any(cuts) else parts

    def _split_by_lexicon(self, text: str) -> list[str]:
        parts: list[str] = []
        done = 0
        for match in self._pattern.finditer(text):
            start, end = match.span()
            if start >= done:
                ahead = text[start : start + LONGEST_LEXICON_WORD]
                known = (ahead[:size] for size in range(len(ahead), 1, -1) if ahead[:size] in self._lexicon)
                word = next(known, text[start:end])
                parts += text[done:start], word
                done = start + len(word)
        return [*parts, text[done:]]

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        return regex.compile(self._token_pattern(_WORD, _ANY_CHARACTER, r"\w"), regex.V1)

    @cached_property
    def _simple_pattern(self) -> re.Pattern[str]:
        """It splits simple characters in the same way, three times as quickly."""
        letter, space, in_word = (
            re.escape("".join(regex.findall(kind, _SIMPLE, regex.V1))) for kind in (_LETTER, r"\s", r"\w")
        )
        return re.compile(self._token_pattern(f"[{letter}]+", f"[^{space}]", f"[{in_word}]"))

    def _token_pattern(self, word: str, character: str, in_word: str) -> str:
        if self.unit == "characters":
            return f"({character})"
        if self.joiners:
            word += f"(?:[{re.escape(self.joiners)}]{word})*"
        longest_first = sorted(self.abbreviations, key=len, reverse=True)
        choices = [f"(?:{'|'.join(map(re.escape, longest_first))})(?!{in_word})"] if longest_first else []
        return f"({'|'.join([*choices, word, character])})"

    @cached_property
    def _cached_cuts(self) -> Callable[[str], list[int]] | None:
        """None if no word is ever cut."""
        if self.unit == "parts" or self.prefixes or self.suffixes or self.exceptions:
            return lru_cache(_CACHED_WORDS)(self.cuts)
        return None

    @cached_property
    def _affixes(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(self.prefixes), tuple(self.suffixes)

    @cached_property
    def _lexicon(self) -> frozenset[str]:
        return frozenset(self.lexicon)

    @cached_property
    def _known_words(self) -> frozenset[str]:
        return frozenset(self.known_words)

    @cached_property
    def _spaced_abbreviations(self) -> tuple[str, ...]:
        return tuple(f" {word}" for word in self.abbreviations)


def _cut(parts: list[str], cuts_of_words: list[list[int]]) -> list[str]:
    """`parts` with an empty gap at each cut."""
    result, done = [], 0
    for index in compress(count(), cuts_of_words):
        place = 2 * index + 1
        word = parts[place]
        result += parts[done:place]
        for start, end in pairwise([0, *cuts_of_words[index], len(word)]):
            result += word[start:end], ""
        result.pop()
        done = place + 1
    return result + parts[done:]
