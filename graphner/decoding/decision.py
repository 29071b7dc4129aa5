"""The choices that turn probabilities into entities."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from graphner.config import Overlap

# A label with a lower probability has no say in agreement, and only a very low threshold asks for it.
UNLIKELY = 0.05
# Whatever the threshold. Every span has some probability for every label.
_NEGLIGIBLE = 0.001
# Scores are rounded, so one that is just under the threshold may still reach it.
_ROUNDING_ROOM = 0.001

Nesting = tuple[tuple[str, str], ...]


class Decision(NamedTuple):
    """Training fits it on dev data.

    threshold: the least score of an entity
    boundary:  the least probability of each of its ends, if the model scores those
    companion: the share of a probability that is the companion model's
    agreement: the share of a probability that is the mean over the document's mentions of the same words
    slope, intercept: the straight line, in log-odds, from that probability to the score
    overlap:   how entities may overlap
    nesting:   the (outer, inner) pairs of labels that may lie one inside the other, or None for all
    discontinuous_line: the slope and intercept for discontinuous entities, if they have their own
    """

    threshold: float = 0.4
    boundary: float = 0.0
    companion: float = 0.0
    agreement: float = 0.0
    slope: float = 1.0
    intercept: float = 0.0
    overlap: Overlap = "nested"
    nesting: Nesting | None = None
    discontinuous_line: tuple[float, float] | None = None

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Decision":
        decision = cls(*(fields[name] for name in cls._fields))
        nesting, line = fields["nesting"], fields["discontinuous_line"]
        return decision._replace(
            nesting=None if nesting is None else tuple((outer, inner) for outer, inner in nesting),
            discontinuous_line=None if line is None else (float(line[0]), float(line[1])),
        )

    def mix(self, of_members: list[float]) -> float:
        """One probability from the main model's, which stands first, and the companion's."""
        return (1 - self.companion) * of_members[0] + self.companion * of_members[-1]

    def score(self, probability: float, *, discontinuous: bool = False) -> float:
        slope, intercept = (discontinuous and self.discontinuous_line) or (self.slope, self.intercept)
        return _sigmoid(slope * log_odds(probability) + intercept)

    @property
    def failing_probability(self) -> float:
        """A probability whose score is safely under the threshold."""
        failing = log_odds(self.threshold - _ROUNDING_ROOM)
        lines = filter(None, [(self.slope, self.intercept), self.discontinuous_line])
        return _sigmoid(min((failing - intercept) / slope for slope, intercept in lines))

    @property
    def min_probability(self) -> float:
        """The lowest probability that can matter, before agreement."""
        return min(UNLIKELY, max(self.failing_probability, _NEGLIGIBLE))


def _sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-6) / max(1 - probability, 1e-6))
