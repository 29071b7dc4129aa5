"""Tunes the decision thresholds on dev data."""

from collections.abc import Sequence
from typing import Any

from graphner.decoding import Thresholds, decode
from graphner.metrics import Tally, key_of, keys
from graphner.recognizer import Recognizer
from graphner.records import Record

# In order of preference, so that a tie goes to a moderate score and no filter.
SCORES = (0.4, 0.45, 0.35, 0.5, 0.3, 0.55, 0.25, 0.6, 0.2)
BOUNDARIES = (0.0, 0.1, 0.3, 0.5)


def tune_thresholds(recognizer: Recognizer, dev: Sequence[Record]) -> dict[str, Any]:
    """Sets the thresholds with the best F1 and returns their scores.

    Decoding goes by falling score, so its result at the lowest score holds the result at each.
    """
    recognizer.thresholds = Thresholds(min(SCORES), min(BOUNDARIES))
    tallies = {Thresholds(score, boundary): Tally() for boundary in BOUNDARIES for score in SCORES}
    for record, found in recognizer.candidates(dev):
        gold = keys(record)
        for boundary in BOUNDARIES:
            passing = {candidate: span for candidate, span in found.items() if candidate.boundary >= boundary}
            entities = decode(record, passing, recognizer.model.schema)
            for score in SCORES:
                predicted = {key_of(record, entity) for entity in entities if (entity.score or 0) >= score}
                tallies[Thresholds(score, boundary)].add(gold, predicted)
    f1 = {thresholds: tally.scores()["f1"] for thresholds, tally in tallies.items()}
    best, default = max(f1, key=f1.__getitem__), Thresholds()
    # On a small dev set, a lead of an entity or two is chance.
    recognizer.thresholds = best if (f1[best] - f1[default]) * tallies[best].gold > 2 else default
    return tallies[recognizer.thresholds].scores()
