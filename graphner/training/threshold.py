"""Tunes the decision threshold on dev data."""

from collections.abc import Sequence
from typing import Any

from graphner.metrics import Tally, keys
from graphner.recognizer import Recognizer
from graphner.records import Record

# Ordered from the middle outwards, so that a tie on a small dev set goes to a moderate value.
THRESHOLDS = (0.4, 0.45, 0.35, 0.5, 0.3, 0.55, 0.25, 0.6, 0.2)


def tune_threshold(recognizer: Recognizer, dev: Sequence[Record]) -> dict[str, Any]:
    """Sets the threshold with the best F1 and returns its scores.

    Decoding goes by falling score, so one pass at the lowest threshold holds the result of each.
    """
    recognizer.threshold = min(THRESHOLDS)
    tallies = {threshold: Tally() for threshold in THRESHOLDS}
    for record, entities in zip(dev, recognizer.pipe(dev), strict=True):
        gold = keys(record)
        for threshold, tally in tallies.items():
            tally.add(gold, {(*e.span, e.label) for e in entities if (e.score or 0) >= threshold})
    recognizer.threshold = max(THRESHOLDS, key=lambda threshold: tallies[threshold].scores()["f1"])
    return tallies[recognizer.threshold].scores()
