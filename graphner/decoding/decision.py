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


class Scale(NamedTuple):
    """The straight line, in log-odds, from a probability to a score, and the least score of an entity."""

    slope: float
    intercept: float
    threshold: float

    def score(self, probability: float) -> float:
        return _sigmoid(self.slope * log_odds(probability) + self.intercept)

    @property
    def failing_probability(self) -> float:
        """A probability whose score is safely under the threshold."""
        return _sigmoid((log_odds(self.threshold - _ROUNDING_ROOM) - self.intercept) / self.slope)


class Decision(NamedTuple):
    """Training fits it on dev data.

    threshold, slope, intercept: the Scale of continuous entities
    boundary:      the least probability of each end of an entity, if the model scores those
    companion:     the share of a probability that is the companion model's
    agreement:     the share of a probability that is the mean over the document's mentions of the same words
    overlap:       how entities may overlap
    nesting:       the (outer, inner) pairs of labels that may lie one inside the other, or None for all
    discontinuous: the Scale of discontinuous entities, if they have their own
    """

    threshold: float = 0.4
    boundary: float = 0.0
    companion: float = 0.0
    agreement: float = 0.0
    slope: float = 1.0
    intercept: float = 0.0
    overlap: Overlap = "nested"
    nesting: Nesting | None = None
    discontinuous: Scale | None = None

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Decision:
        decision = cls(*(fields[name] for name in cls._fields))
        nesting, scale = fields["nesting"], fields["discontinuous"]
        return decision._replace(
            nesting=None if nesting is None else tuple((outer, inner) for outer, inner in nesting),
            discontinuous=None if scale is None else Scale(*scale),
        )

    def with_threshold(self, threshold: float) -> Decision:
        """The same for every entity."""
        scale = self.discontinuous and self.discontinuous._replace(threshold=threshold)
        return self._replace(threshold=threshold, discontinuous=scale)

    @property
    def scale(self) -> Scale:
        return Scale(self.slope, self.intercept, self.threshold)

    def mix(self, of_members: list[float]) -> float:
        """One probability from the main model's, which stands first, and the companion's."""
        return (1 - self.companion) * of_members[0] + self.companion * of_members[-1]

    def score(self, probability: float) -> float:
        return self.scale.score(probability)

    @property
    def failing_probability(self) -> float:
        return min(scale.failing_probability for scale in (self.scale, self.discontinuous) if scale)

    @property
    def min_probability(self) -> float:
        """The lowest probability that can matter, before agreement."""
        return min(UNLIKELY, max(self.failing_probability, _NEGLIGIBLE))


def _sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-6) / max(1 - probability, 1e-6))
