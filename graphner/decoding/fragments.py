"""Reads entities off the fragments and edges that a model finds inside an envelope."""

import heapq
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from graphner.data.nesting import Parts

# The paths that are followed on from any one word. There can be exponentially many.
_BEAM = 8


class Reading(NamedTuple):
    """One way through an envelope, in its own words, with each ensemble member's probability for it."""

    parts: Parts
    probabilities: list[float]


def count_pairs(width: int) -> int:
    return width * (width + 1) // 2


def pair_index(first: int, second: int, width: int) -> int:
    """The place of two of an envelope's words among its pairs."""
    return count_pairs(width) - count_pairs(width - first) + second - first


def readings(pairs: Sequence[Sequence[Sequence[float]]], width: int, least: float) -> list[Reading]:
    """The paths from the first word to the last, fragment by edge, to which some member gives `least`.

    A path of one fragment is a continuous entity. Several paths may all be entities.

    Shapes: pairs (pairs, 2, members), the probabilities of a fragment and of an edge
    """
    arriving: dict[int, list[Reading]] = {0: [Reading((), [1.0] * len(pairs[0][0]))]}
    leaving: dict[int, list[Reading]] = {}
    for word in range(width):
        row = pair_index(word, word, width) - word
        for path in _likeliest(arriving.get(word, [])):
            for last in range(word, width):
                if product := _product(path, pairs[row + last][0], least):
                    leaving.setdefault(last, []).append(Reading((*path.parts, (word, last + 1)), product))
        for path in _likeliest(leaving.get(word, [])):
            for first in range(word + 2, width):
                if product := _product(path, pairs[row + first][1], least):
                    arriving.setdefault(first, []).append(Reading(path.parts, product))
    return _likeliest(leaving.get(width - 1, []))


def _product(path: Reading, step: Sequence[float], least: float) -> list[float] | None:
    product = list(map(mul, path.probabilities, step, strict=True))
    return product if max(product) >= least else None


def _likeliest(paths: list[Reading]) -> list[Reading]:
    if len(paths) <= _BEAM:
        return paths
    return heapq.nlargest(_BEAM, paths, key=lambda path: max(path.probabilities))
