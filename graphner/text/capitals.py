"""Gives a line that is set in capitals the case that a corpus would have given it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import regex

from graphner.text.privacy import widespread

# A word in fewer records is not worth storing. It shows how unknown words are written.
_LEAST_RECORDS = 5
_COMMONEST_WORDS = 100
_LONGEST_ACRONYM = 6
_FEWEST_WORDS = 3

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")
_LINE = regex.compile(r"[^\n]+")
_BEFORE_A_SENTENCE = regex.compile(r"""(?r)(?:\A|\n\s*\n|[.!?]["')\]]*\s)\s*""")
_CHARACTERS_BEFORE = 8


@dataclass(frozen=True)
class Casing:
    """How a corpus writes its words.

    spellings:       its commonest words, and the frequent ones that the two rules below get wrong
    longest_acronym: an unknown word of up to this length stays in capitals, as does one with a digit
    capitalize:      any other keeps its first capital
    """

    spellings: Sequence[str] = ()
    longest_acronym: int = 0
    capitalize: bool = False

    @classmethod
    def fitted(cls, texts: Sequence[str], min_records: int) -> Self:
        words_of_texts = [
            [word for line in text.split("\n") if not line.isupper() for word in _WORD.findall(line)]
            for text in texts
        ]
        counts = Counter(chain.from_iterable(words_of_texts))
        usual: dict[str, str] = {}
        for word, _ in counts.most_common():
            if word.upper() != word.lower():
                usual.setdefault(word.upper(), word)
        storable = widespread(words_of_texts, max(min_records, _LEAST_RECORDS))
        rare = [word for word in usual.values() if word not in storable]
        rules = max(
            (cls((), length, first) for length in range(_LONGEST_ACRONYM + 1) for first in (False, True)),
            key=lambda rules: sum(rules._guess(word.upper()) == word for word in rare),
        )
        frequent = [word for word in usual.values() if word in storable]
        irregular = [word for word in frequent if rules._guess(word.upper()) != word]
        return replace(rules, spellings=sorted({*frequent[:_COMMONEST_WORDS], *irregular}))

    @cached_property
    def _spelling_of(self) -> dict[str, str]:
        return {word.upper(): word for word in self.spellings}

    def restored(self, text: str) -> str:
        """Every character stays in its place."""
        parts: list[str] = []
        done = 0
        for word in self._words_in_capitals(text):
            start, end = word.span()
            spelling = self._spelling_of.get(word[0]) or self._guess(word[0])
            if spelling.islower() and _opens_a_sentence(text, start):
                spelling = spelling.capitalize()
            if len(spelling) == end - start:
                parts += text[done:start], spelling
                done = end
        return "".join([*parts, text[done:]])

    def _words_in_capitals(self, text: str) -> list[regex.Match[str]]:
        """A list of acronyms does not count: the lines must hold a word that is usually in lower case."""
        if not any(map(str.isupper, text.split("\n"))):
            return []
        lines = [
            list(_WORD.finditer(text, *line.span())) for line in _LINE.finditer(text) if line[0].isupper()
        ]
        if not text.isupper():
            lines = [line for line in lines if len(line) >= _FEWEST_WORDS]
        words = list(chain.from_iterable(lines))
        is_prose = any(len(word[0]) > 1 and self._spelling_of.get(word[0], "").islower() for word in words)
        return words if is_prose and len(words) >= _FEWEST_WORDS else []

    def _guess(self, word: str) -> str:
        if len(word) <= self.longest_acronym or not word.isalpha():
            return word
        return word.capitalize() if self.capitalize else word.lower()


def _opens_a_sentence(text: str, start: int) -> bool:
    if start > 1 and text[start - 2].isalnum():  # as for most words, and far quicker to tell
        return False
    return bool(_BEFORE_A_SENTENCE.match(text, max(start - _CHARACTERS_BEFORE, 0), start))
