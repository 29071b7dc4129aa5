"""What a word's characters show that an uncased encoder cannot see."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

import regex

SHAPE_BUCKETS = 512

_RUNS = regex.compile(r"(?P<XX>\p{Lu}{2,})|(?P<X>\p{Lu})|(?P<x>[\p{L}\p{M}]+)|(?P<d>\p{N}+)")


@lru_cache(maxsize=65_536)
def shape_id(word: str, glued: bool) -> int:
    """A hash of the word's pattern, "XX-d" for IL-2. Saved weights depend on these numbers."""
    shape = _RUNS.sub(lambda run: run.lastgroup or "", word)
    shape = shape if len(shape) <= 6 else f"{shape[:3]}~{shape[-3:]}"
    return zlib.crc32(("+" * glued + shape).encode(errors="replace")) % SHAPE_BUCKETS


def shape_ids(words: Sequence[str], glued: Sequence[bool] | None) -> list[int]:
    """`glued` says which words follow no white space, if that is known."""
    return list(map(shape_id, words, glued or repeat(False), strict=False))
