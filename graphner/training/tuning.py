"""Fits a model's Decision on dev data."""

from collections.abc import Iterable, Sequence
from itertools import chain, product
from typing import Any, NamedTuple

from graphner.config import Overlap
from graphner.data.records import Record
from graphner.decoding.candidates import LabelSets, ScoredRecord
from graphner.decoding.decision import Decision, Nesting
from graphner.decoding.entities import accept
from graphner.decoding.overlap import OVERLAPS
from graphner.decoding.pooling import Pooled, pool
from graphner.inference.pipeline import scored_documents
from graphner.inference.scorer import Scorer
from graphner.manifest.contents import Manifest
from graphner.scoring.metrics import Key, Tally, keys, only_annotated
from graphner.training.calibration import Outcome, calibrated, discontinuous_scale
from graphner.training.coverage import covers, missing_labels
from graphner.training.overlaps import nesting_choices

# In order of preference. The first of each is what a model gets when dev data shows nothing better.
THRESHOLDS = (Decision().threshold, 0.45, 0.35, 0.5, 0.3, 0.55, 0.25, 0.6, 0.2)
BOUNDARIES = (0.0, 0.1, 0.3, 0.5)
COMPANION_SHARES = (0.3, 0.5, 0.15, 0.0)
AGREEMENTS = (0.5, 0.0)

# Dev data often holds only scraps of its documents, where agreement has little to work on. So it is
# given up only for this much F1.
_LEAD_WITHOUT_AGREEMENT = 0.002
# A kind of overlap that the corpus is annotated with is given up only for this much.
_LEAD_WITH_LESS_OVERLAP = 0.005
# On a small dev set, a lead of this many entities is luck.
_LUCKY_ENTITIES = 2
# The calibration is fitted from this probability up.
_LOWEST_PROBABILITY = 0.1
# Dev data with fewer entities says less than a teacher's own dev data did.
_ENTITIES_TO_OVERRULE = 200


class Choices(NamedTuple):
    """The values that tuning may choose among, each in order of preference.

    `inherited` is the decision of a teacher, whose probabilities the model has learnt to give.
    """

    shares: Sequence[float]
    agreements: Sequence[float]
    overlaps: Sequence[Overlap]
    inherited: Decision | None = None
    nestings: Sequence[Nesting] = ()


def choices_for(
    manifest: Manifest,
    overlaps: Sequence[Overlap],
    train: Sequence[Record],
    inherited: Decision | None = None,
) -> Choices:
    """Which label lies inside which shows only where `train` is complete for all of them."""
    shows_nesting = train and not any(missing_labels(record, manifest.schema.labels) for record in train)
    agreement = manifest.config.agreement
    return Choices(
        shares=COMPANION_SHARES if manifest.companion else (0.0,),
        agreements=AGREEMENTS if agreement is None else (agreement,),
        overlaps=overlaps,
        inherited=inherited,
        nestings=nesting_choices(train) if shows_nesting and not manifest.config.overlap else (),
    )


class ScoredGold:
    """Gold records with their candidates, which can be decoded in many ways without the network.

    A record counts only for the labels that it is complete for.
    """

    def __init__(self, documents: Iterable[list[ScoredRecord]], label_sets: LabelSets) -> None:
        self.documents, self.label_sets = list(documents), label_sets
        self.records = [record for document in self.documents for record, _ in document]
        self.gold = [keys(only_annotated(record, record)) for record in self.records]
        self.support = sum(map(len, self.gold))
        self._pooled: dict[tuple[float, float], list[list[Pooled]]] = {}

    @classmethod
    def of(cls, records: Sequence[Record], scorer: Scorer, manifest: Manifest) -> ScoredGold:
        every_member = Decision(_LOWEST_PROBABILITY, companion=COMPANION_SHARES[0])
        return cls(
            scored_documents(records, scorer, manifest.schema, every_member), manifest.schema.label_sets
        )

    @property
    def has_boundaries(self) -> bool:
        candidates = (each for document in self.documents for _, own in document for each in own)
        return any(candidate.boundary < 1 for candidate in candidates)

    def outcomes(self, decision: Decision) -> list[Outcome]:
        """Decoding goes by falling probability, so its result at a low threshold holds every other's."""
        mix = decision.companion, decision.agreement
        if mix not in self._pooled:
            self._pooled = {mix: [each for document in self.documents for each in pool(document, decision)]}
        lowest = decision.with_threshold(min(decision.threshold, _LOWEST_PROBABILITY))
        return [
            Outcome(each.score, Key.at(each.offsets, each.label) in gold, len(each.offsets) > 1)
            for record, gold, pooled in zip(self.records, self.gold, self._pooled[mix], strict=True)
            for each in accept(pooled, self.label_sets, lowest)
            if record.annotated is None or each.label in record.annotated
        ]

    def scores(self, outcomes: Sequence[Outcome], decision: Decision) -> dict[str, Any]:
        thresholds = decision.threshold, (decision.discontinuous or decision).threshold
        kept = [each.is_right for each in outcomes if each.probability >= thresholds[each.is_discontinuous]]
        return Tally(self.support, sum(kept), len(kept), sum(kept)).scores()

    def f1(self, decision: Decision) -> float:
        return self.scores(self.outcomes(decision), decision)["f1"]

    def f1_at_each_threshold(self, decision: Decision) -> dict[Decision, float]:
        outcomes = self.outcomes(decision)
        return {each: self.scores(outcomes, each)["f1"] for each in map(decision.with_threshold, THRESHOLDS)}


def tune_decision(dev: ScoredGold, choices: Choices) -> tuple[Decision, dict[str, Any]]:
    """The calibrated decision with the best F1, and its scores. With no dev data, it is the default.

    An inherited decision stays, unless dev data has every label and enough entities.
    """
    is_telling = dev.support >= _ENTITIES_TO_OVERRULE and covers(dev.records, chain(*dev.label_sets))
    if choices.inherited and not is_telling:
        kept = _adapted(choices.inherited, choices)
        return kept, dev.scores(dev.outcomes(kept), kept)
    boundaries = BOUNDARIES if dev.has_boundaries else BOUNDARIES[:1]
    usual_overlap = choices.overlaps[0]
    merits: dict[Decision, float] = {}
    for share, agreement, boundary in product(choices.shares, choices.agreements, boundaries):
        decision = Decision(boundary=boundary, companion=share, agreement=agreement, overlap=usual_overlap)
        bonus = _LEAD_WITHOUT_AGREEMENT if agreement else 0.0
        merits |= {each: f1 + bonus for each, f1 in dev.f1_at_each_threshold(decision).items()}
    default = Decision(companion=choices.shares[0], agreement=choices.agreements[0], overlap=usual_overlap)
    chosen = _best(merits, default, dev.support)

    merits = {chosen: dev.f1(chosen)}
    for overlap in choices.overlaps[1:]:
        is_stricter = OVERLAPS.index(overlap) < OVERLAPS.index(usual_overlap)
        handicap = _LEAD_WITH_LESS_OVERLAP if is_stricter else 0.0
        other = chosen._replace(overlap=overlap)
        merits[other] = dev.f1(other) - handicap
    chosen = _best(merits, chosen, dev.support)

    if chosen.overlap != "flat":
        others = [chosen._replace(nesting=nesting) for nesting in choices.nestings]
        chosen = _best({each: dev.f1(each) for each in (chosen, *others)}, chosen, dev.support)

    outcomes = dev.outcomes(chosen)
    scaled = calibrated(chosen, outcomes)
    scores = dev.scores(outcomes, chosen)
    support = sum(bool(key.fragments) for gold in dev.gold for key in gold)
    if scale := discontinuous_scale(outcomes, support, scaled.threshold, scores["f1"]):
        scaled = scaled._replace(discontinuous=scale)
        scores = dev.scores(dev.outcomes(scaled), scaled)
    return scaled, scores


def _adapted(inherited: Decision, choices: Choices) -> Decision:
    """A teacher may be another kind of model, or have been given other settings."""
    share, agreement = inherited.companion, inherited.agreement
    return inherited._replace(
        companion=share if share and share in choices.shares else choices.shares[0],
        agreement=agreement if agreement in choices.agreements else choices.agreements[0],
        overlap=choices.overlaps[0],
        nesting=None,
    )


def _best(merits: dict[Decision, float], default: Decision, support: int) -> Decision:
    best = max(merits, key=merits.__getitem__)
    return best if (merits[best] - merits[default]) * support > _LUCKY_ENTITIES else default
