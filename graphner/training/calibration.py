"""Turns probabilities into scores that say how often an entity is right, by Platt scaling."""

from collections.abc import Sequence
from typing import NamedTuple

from sklearn.linear_model import LogisticRegression

from graphner.decoding.decision import Decision, Scale, log_odds

# A line is fitted only to so many right and wrong candidates.
_LEAST_EVIDENCE = 20
# Under this slope, the probabilities say next to nothing.
_LEAST_SLOPE = 0.1
_LOWER_THRESHOLDS = (0.35, 0.3, 0.25, 0.2, 0.15)


class Outcome(NamedTuple):
    probability: float
    is_right: bool
    is_discontinuous: bool = False


def calibrated(decision: Decision, outcomes: Sequence[Outcome]) -> Decision:
    """Fitted to the continuous entities. It keeps their order, and the threshold moves with their scores."""
    line = _fitted_line([each for each in outcomes if not each.is_discontinuous])
    if line is None:
        return decision
    scaled = decision._replace(slope=line[0], intercept=line[1])
    return scaled._replace(threshold=round(scaled.score(decision.threshold), 4))


def discontinuous_scale(
    outcomes: Sequence[Outcome], support: int, threshold: float, f1: float
) -> Scale | None:
    """Their probabilities are products of several, so they need a line of their own.

    They are also harder, and the usual `threshold` would keep few of the `support` gold ones. So theirs goes
    as much lower as raises their own F1, while they still add to the overall `f1`. Entities add to an F1 if
    the share of them that are right is over half of it.
    """
    own = [each for each in outcomes if each.is_discontinuous]
    line = _fitted_line(own)
    if line is None:
        return None
    own_f1: dict[Scale, float] = {}
    for least in (threshold, *(each for each in _LOWER_THRESHOLDS if each < threshold)):
        scale = Scale(*line, least)
        kept = [each.is_right for each in own if scale.score(each.probability) >= least]
        if not own_f1 or sum(kept) > len(kept) * f1 / 2:
            own_f1[scale] = 2 * sum(kept) / (len(kept) + support)
    return max(own_f1, key=own_f1.__getitem__)


def _fitted_line(outcomes: Sequence[Outcome]) -> tuple[float, float] | None:
    right = [each.is_right for each in outcomes]
    if min(sum(right), len(right) - sum(right)) < _LEAST_EVIDENCE:
        return None
    fitted = LogisticRegression().fit([[log_odds(each.probability)] for each in outcomes], right)
    slope, intercept = round(fitted.coef_.item(), 4), round(fitted.intercept_.item(), 4)
    return (slope, intercept) if slope > _LEAST_SLOPE else None
