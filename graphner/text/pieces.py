"""Words as the piece ids of an encoder's vocabulary."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenizers import Tokenizer

from graphner.text.piece_runs import Run, cut_into_runs
from graphner.text.windows import PieceLayout, lay_out, windows

# A word gets one vector, so a longer one is read by its two ends. A run of a million hyphens and letters
# would otherwise take gigabytes.
LONGEST_WORD = 200
_CACHED_WORDS = 100_000


def special_ids(backend: Tokenizer) -> tuple[list[int], list[int]]:
    """The ids that the tokenizer puts before a text, and after it."""
    probe = backend.encode("a")
    inside = [position for position, sequence in enumerate(probe.sequence_ids) if sequence == 0]
    return probe.ids[: inside[0]], probe.ids[inside[-1] + 1 :]


class PieceTokenizer:
    """Splits words into piece ids, each distinct word once. `joined` gives some runs of pieces one id."""

    def __init__(
        self, backend: Tokenizer, unknown_id: int, window: int, joined: Mapping[Run, int] | None = None
    ) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.backend = backend
        self.unknown_id = unknown_id
        self.window = window
        self.joined = dict(joined or {})
        self.prefix, self.suffix = special_ids(backend)
        self._known: dict[str, list[int]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled Tokenizer forgets `encode_special_tokens`, so a copy goes through `__init__` again."""
        return PieceTokenizer, (self.backend, self.unknown_id, self.window, self.joined)

    def clear_cache(self) -> None:
        self._known = {}

    def __call__(self, words: Sequence[str]) -> list[list[int]]:
        """A word that yields no piece, such as a zero-width space, gets the unknown piece."""
        if len(self._known) > _CACHED_WORDS:
            self.clear_cache()
        known = self._known
        for word in set(words).difference(known):
            known[word] = self._split(word)
        return [known[word] for word in words]

    def count(self, words: Sequence[str]) -> int:
        """The length of `layout(words).ids`, without laying them out."""
        pieces, special = sum(map(len, self(words))), len(self.prefix) + len(self.suffix)
        if pieces + special <= self.window:
            return pieces + special
        return sum(len(seen) + special for seen, _ in windows(pieces, self.window - special))

    def layout(self, *sentences: Sequence[str]) -> PieceLayout:
        return lay_out(map(self, sentences), window=self.window, prefix=self.prefix, suffix=self.suffix)

    def _split(self, word: str) -> list[int]:
        if len(word) > LONGEST_WORD:
            word = word[: LONGEST_WORD // 2] + word[-LONGEST_WORD // 2 :]
        # Byte-level vocabularies need the space to see a word's start. Lone surrogates are not UTF-8.
        spaced = " " + word.encode(errors="replace").decode()
        pieces = self.backend.encode(spaced, add_special_tokens=False).ids or [self.unknown_id]
        if len(pieces) == 1:
            return pieces
        return [self.joined.get(run, run[0]) for run in cut_into_runs(pieces, self.joined)]
