"""Exact-match precision, recall and F1, overall and by stratum."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from graphner.console import say_counts
from graphner.corpus import Corpus, as_records
from graphner.corpus.label_map import LabelMap, Labels
from graphner.data.gold import trimmed_parts
from graphner.data.nesting import Parts, envelope, nest
from graphner.data.records import Entity, Record, Sentence
from graphner.errors import GraphnerError
from graphner.scoring.near_misses import Confusion, confusion_rows, confusions, count_overlapping

DEEP = 2
_DEPTHS = ("0", "1", "2+")
_LENGTHS = {"1-2": 2, "3-5": 5, "6-10": 10, "11+": float("inf")}


class Key(NamedTuple):
    """What must match for an entity to count."""

    start: int
    end: int
    label: str
    fragments: Parts = ()

    @classmethod
    def at(cls, parts: Parts, label: str) -> Key:
        return cls(*envelope(parts), label, parts if len(parts) > 1 else ())

    @property
    def parts(self) -> Parts:
        return self.fragments or ((self.start, self.end),)


@dataclass
class Tally:
    """An entity can be in a stratum on one side only, so each side counts its own hits."""

    gold: int = 0
    gold_found: int = 0
    predicted: int = 0
    predicted_right: int = 0

    def add(self, gold: set[Any], predicted: set[Any]) -> None:
        hits = len(gold & predicted)
        self.gold += len(gold)
        self.gold_found += hits
        self.predicted += len(predicted)
        self.predicted_right += hits

    def scores(self) -> dict[str, Any]:
        precision = self.predicted_right / self.predicted if self.predicted else 0.0
        recall = self.gold_found / self.gold if self.gold else 0.0
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        counts = {"support": self.gold, "predicted": self.predicted}
        return {"precision": precision, "recall": recall, "f1": f1, **counts}


def key_of(record: Record, entity: Entity) -> Key:
    return Key.at(trimmed_parts(record, entity), entity.label)


def keys(record: Record) -> set[Key]:
    return {key_of(record, entity) for entity in record.entities}


def score(
    gold: Corpus, predicted: Corpus, *, train: Corpus | None = None, labels: Labels = None
) -> dict[str, Any]:
    """Scores records against gold records of the same text, in the same order.

    Each argument is a path, a record, a native dict or a list of these. An entity is rare if its text is
    an entity at most once in `train` or, without that, in `gold`. `labels` keeps, drops and renames the
    labels of all three.
    """
    label_map = LabelMap.of(labels)
    pairs = comparable(as_records(gold), as_records(predicted), label_map)
    seen = [record for record, _ in pairs] if train is None else map(label_map.record, as_records(train))
    mentions = Counter(record.surface_of(key.parts) for record in seen for key in keys(record))
    overall, parent_child, deep = Tally(), Tally(), Tally()
    overlapping, confused = 0, Counter[Confusion]()
    outcomes: list[tuple[float, bool]] = []
    strata: defaultdict[tuple[str, str], Tally] = defaultdict(Tally)
    for record, guess in pairs:
        wanted, found = _Nested(keys(record)), _Nested(keys(guess))
        overall.add(wanted.keys, found.keys)
        parent_child.add(wanted.pairs, found.pairs)
        deep.add(wanted.deep, found.deep)
        overlapping += count_overlapping(wanted.keys, found.keys)
        confused.update(confusions(wanted.keys, found.keys))
        outcomes += [
            (e.score, key_of(guess, e) in wanted.keys) for e in guess.entities if e.score is not None
        ]
        for key, depth in wanted.depths.items():
            for stratum in _strata(record, key, depth, mentions):
                strata[stratum].gold += 1
                strata[stratum].gold_found += key in found.keys
        for key, depth in found.depths.items():
            for stratum in _strata(record, key, depth, mentions):
                strata[stratum].predicted += 1
                strata[stratum].predicted_right += key in wanted.keys
    by_label = {name: strata[group, name].scores() for group, name in sorted(strata) if group == "label"}
    return overall.scores() | {
        "macro_f1": fmean([each["f1"] for each in by_label.values()] or [0.0]),
        "overlap": Tally(overall.gold, overlapping, overall.predicted, overlapping).scores(),
        "by_label": by_label,
        "by_depth": {name: strata["depth", name].scores() for name in _DEPTHS},
        "by_length": {name: strata["length", name].scores() for name in _LENGTHS},
        "rare": strata["rare", ""].scores(),
        "discontinuous": strata["discontinuous", ""].scores(),
        "parent_child": parent_child.scores(),
        "deep_nested": deep.scores(),
        "reliability": reliability(outcomes),
        "confusions": confusion_rows(confused),
    }


def comparable(
    gold: Sequence[Record], predicted: Sequence[Record], label_map: LabelMap
) -> list[tuple[Record, Record]]:
    """Each gold record that is labelled and its prediction, with only the labels that it is complete for."""
    check_aligned(gold, predicted)
    if label_map:
        label_map.say_unused(entity.label for record in (*gold, *predicted) for entity in record.entities)
        gold, predicted = (list(map(label_map.record, side)) for side in (gold, predicted))
    pairs = [
        (only_annotated(record, record), only_annotated(guess, record))
        for record, guess in zip(gold, predicted, strict=True)
        if record.annotated != ()
    ]
    if not pairs:
        raise GraphnerError("none of the gold records is labelled, so there is nothing to score against.")
    say_counts("scoring", {"gold records are unlabelled, and were left out": len(gold) - len(pairs)})
    return pairs


def only_annotated(record: Record, gold: Record) -> Record:
    """The record without the entities whose labels `gold` was not annotated for."""
    if gold.annotated is None:
        return record
    return record.with_entities(entity for entity in record.entities if entity.label in gold.annotated)


def reliability(outcomes: Iterable[tuple[float, bool]]) -> dict[str, dict[str, float]]:
    """For each tenth of the scores that has entities: their mean score, and the share that are right."""
    tenths: defaultdict[int, list[tuple[float, bool]]] = defaultdict(list)
    for probability, right in outcomes:
        if 0 <= probability <= 1:
            tenths[min(int(10 * probability), 9)].append((probability, right))
    return {
        f"{tenth / 10}-{(tenth + 1) / 10}": {
            "score": fmean(probability for probability, _ in inside),
            "precision": fmean(right for _, right in inside),
            "predicted": len(inside),
        }
        for tenth, inside in sorted(tenths.items())
    }


class _Nested:
    """One record's entities with their depths and their (parent, child) pairs."""

    def __init__(self, entities: set[Key]) -> None:
        ordered = sorted(entities)
        places = dict(zip(ordered, nest([key.parts for key in ordered]), strict=True))
        on_span: defaultdict[Parts, list[Key]] = defaultdict(list)
        for key in ordered:
            on_span[key.parts].append(key)
        self.keys = entities
        self.depths = {key: depth for key, (depth, _) in places.items()}
        self.deep = {key for key, depth in self.depths.items() if depth >= DEEP}
        self.pairs = {
            (outer, key)
            for key, (_, parent) in places.items()
            if parent is not None
            for outer in on_span[ordered[parent].parts]
        }


def _strata(record: Record, key: Key, depth: int, mentions: Counter[str]) -> list[tuple[str, str]]:
    surface = record.surface_of(key.parts)
    tokens = sum(end - start for start, end in key.parts)
    length = tokens if isinstance(record, Sentence) else len(surface.split())
    band = next(name for name, longest in _LENGTHS.items() if length <= longest)
    strata = [("label", key.label), ("depth", _DEPTHS[min(depth, DEEP)]), ("length", band)]
    if key.fragments:
        strata.append(("discontinuous", ""))
    return [*strata, ("rare", "")] if mentions[surface] <= 1 else strata


def check_aligned(gold: Sequence[Record], predicted: Sequence[Record]) -> None:
    if not gold:
        raise GraphnerError("there are no gold records to score against.")
    if len(gold) != len(predicted):
        raise GraphnerError(
            f"there are {len(gold)} gold records and {len(predicted)} predicted ones. "
            "Scoring needs the same records in the same order."
        )
    for number, pair in enumerate(zip(gold, predicted, strict=True), 1):
        wanted, found = (record.content for record in pair)
        if wanted != found:
            raise GraphnerError(
                f"{pair[1].origin or f'predicted record {number}'}: its tokens or text differ from those "
                f"of {pair[0].origin or 'its gold record'}. Scoring needs the same records in the same order."
            )


def matching(gold: Sequence[Record], predicted: Sequence[Record]) -> list[Record]:
    """The predictions without those whose gold record was skipped as bad.

    A gold record with no prediction is an error, because leaving it out would flatter the model.
    """
    kept: list[Record] = []
    for guess in predicted:
        if len(kept) < len(gold) and guess.content == gold[len(kept)].content:
            kept.append(guess)
    if len(kept) < len(gold):
        raise GraphnerError(
            f"{gold[len(kept)].origin}: this gold record has no prediction in its place. "
            "Scoring needs the same records in the same order."
        )
    say_counts(
        "scoring", {"predicted records have no gold record, and were left out": len(predicted) - len(kept)}
    )
    return kept
