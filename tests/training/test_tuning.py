"""The Decision that dev data chooses."""

import random

import pytest
from helpers import scripted, sentence, untrained

from graphner.decoding.candidates import Candidate, ScoredRecord
from graphner.decoding.decision import Decision, Scale
from graphner.scoring.metrics import reliability
from graphner.training.calibration import Outcome, calibrated, discontinuous_scale
from graphner.training.overlaps import nesting_choices, overlap_choices
from graphner.training.tuning import (
    Choices,
    ScoredGold,
    choices_for,
    tune_decision,
)


@pytest.fixture
def tuned(encoder):
    def tuned(record, script, copies=10, overlaps=("nested",), companion=False, train=()):
        ner = untrained(encoder, {"companion": companion}, [sentence("a b", (0, 1, "X"), (1, 2, "Y"))])
        scripted(ner, {record.whole_surface: script})
        dev = ScoredGold.of([record] * copies, ner.scorer, ner.manifest)
        decision, scores = tune_decision(dev, choices_for(ner.manifest, overlaps, train))
        return decision, scores["f1"]

    return tuned


@pytest.mark.parametrize(("copies", "expected"), [(0, 0.4), (1, 0.4), (10, 0.5)])
def test_a_threshold_moves_only_on_enough_evidence(tuned, copies, expected):
    decision, _ = tuned(sentence("a b", (0, 1, "X")), {(0, 1): [0.9, 0], (1, 2): [0.47, 0]}, copies)
    assert decision == Decision(expected, agreement=0.5)


@pytest.mark.parametrize(("second", "agrees"), [((1, 2, "X"), True), ((1, 2, "Y"), False)])
def test_agreement_is_kept_unless_dev_data_shows_a_loss(tuned, second, agrees):
    decision, f1 = tuned(sentence("it it", (0, 1, "X"), second), {(0, 1): [0.95, 0], (1, 2): [0.35, 0.55]})
    assert (bool(decision.agreement), f1) == (agrees, 1)


@pytest.mark.parametrize(
    ("right", "wrong", "share"), [((0.1, 0.9), (0.3, 0.06), 0.3), ((0.5, 0.06), (0.45, 0.9), 0)]
)
def test_the_companion_counts_as_far_as_it_helps(tuned, right, wrong, share):
    decision, f1 = tuned(
        sentence("a b", (0, 1, "X")), {(0, 1): [right, 0], (1, 2): [wrong, 0]}, companion=True
    )
    assert (decision.companion, f1) == (share, 1)


def test_the_boundary_filter_is_raised_where_it_drops_wrong_spans():
    candidates = [
        Candidate(((n, n + 1),), ((n, n + 1),), {"X": [0.9]}, end) for n, end in enumerate((0.4, 0.2))
    ]
    dev = ScoredGold([[ScoredRecord(sentence("a b", (0, 1, "X")), candidates)]] * 10, [["X"]])
    decision, scores = tune_decision(dev, Choices([0], [0], ["nested"]))
    assert (decision.boundary, scores["f1"]) == (0.3, 1)


@pytest.mark.parametrize(
    ("gold", "overlaps", "expected"),
    [
        ([(0, 2), (1, 3)], ["flat", "nested", "any"], "any"),
        ([(0, 2)], ["any", "nested"], "nested"),
        ([(0, 2)], ["flat", "nested", "any"], "flat"),
    ],
)
def test_dev_data_chooses_the_overlap(tuned, gold, overlaps, expected):
    record = sentence("a b c", *((*span, "X") for span in gold))
    decision, f1 = tuned(record, {(0, 2): [0.9, 0], (1, 3): [0.8, 0]}, overlaps=overlaps)
    assert (decision.overlap, f1) == (expected, 1)


def test_the_overlaps_that_dev_data_may_choose_among():
    flat, nested = sentence("a b c", (0, 1, "X")), sentence("a b c", (0, 1, "X"), (0, 2, "X"))
    crossing = sentence("a b c", (0, 2, "X"), (1, 3, "X"))
    assert overlap_choices([flat] * 999, [flat]) == ["flat"]
    assert overlap_choices([crossing, *[flat] * 999], [flat]) == ["flat", "nested", "any"]
    assert overlap_choices([flat] * 9, [nested]) == ["nested", "flat"]
    assert overlap_choices([nested] * 9, [flat]) == ["nested"]  # this dev data could only favour flat


def test_calibrated_scores_mean_what_they_say_and_change_no_decision():
    rng, truth = random.Random(0), Decision(slope=2, intercept=1)
    outcomes = [
        Outcome(each, rng.random() < truth.score(each)) for each in (rng.random() for _ in range(9000))
    ]
    fitted = calibrated(Decision(), outcomes)
    for tenth in reliability(
        (fitted.score(probability), right) for probability, right, _ in outcomes
    ).values():
        assert tenth["score"] == pytest.approx(tenth["precision"], abs=0.06)
    assert fitted.score(0.399) < fitted.threshold < fitted.score(0.401)
    assert (
        calibrated(Decision(), outcomes[:30])
        == calibrated(Decision(), [Outcome(0.5, True)] * 99)
        == Decision()
    )


@pytest.mark.parametrize(("overall_f1", "threshold"), [(0.5, 0.15), (0.99, 0.2)])
def test_discontinuous_entities_get_a_scale_that_costs_no_overall_f1(overall_f1, threshold):
    """Their scores are spread evenly up to 0.82, so those from 0.2 up are right 51% of the time."""
    rng, truth = random.Random(0), Scale(1, -1, 0)
    scores = [rng.uniform(0.01, 0.82) for _ in range(9000)]
    own = [Outcome(Scale(1, 1, 0).score(each), rng.random() < each, True) for each in scores]
    fitted = discontinuous_scale([*own, *[Outcome(0.5, True)] * 999], 20_000, 0.4, overall_f1)
    assert fitted[:2] == pytest.approx(truth[:2], abs=0.1)
    assert fitted.threshold == threshold
    assert discontinuous_scale(own[:30], 99, 0.4, overall_f1) is None


@pytest.mark.parametrize(("inner", "nesting"), [([], (("X", "Y"),)), ([(0, 1, "X")], None)])
def test_a_label_is_kept_out_of_another_if_training_and_dev_data_agree(tuned, inner, nesting):
    train = [sentence("a b", (0, 2, "X"), (1, 2, "Y"))]
    record = sentence("a b", (0, 2, "X"), (1, 2, "Y"), *inner)
    decision, f1 = tuned(record, {(0, 2): [0.95, 0], (0, 1): [0.9, 0], (1, 2): [0, 0.8]}, train=train)
    assert (decision.nesting, f1) == (nesting, 1)


def test_the_nestings_that_dev_data_may_choose_among():
    common, rare = sentence("a b", (0, 2, "X"), (1, 2, "Y")), sentence("a b", (0, 2, "X"), (1, 2, "X"))
    assert nesting_choices([common] * 99 + [rare]) == [(("X", "X"), ("X", "Y")), (("X", "Y"),)]


def test_reliability():
    assert reliability([(1.0, True), (0.9, False), (0.3, False), (17, True)]) == {
        "0.3-0.4": {"score": 0.3, "precision": 0, "predicted": 1},
        "0.9-1.0": {"score": 0.95, "precision": 0.5, "predicted": 2},
    }
