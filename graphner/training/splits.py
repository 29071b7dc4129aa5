"""Reads a run's training and dev data."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from graphner.config import Config
from graphner.console import say
from graphner.corpus import Corpus, as_records
from graphner.corpus.label_map import LabelMap
from graphner.corpus.pools import paths_in
from graphner.data.holdout import Split, count_copies, hold_out
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.manifest.migration import first_hold_out
from graphner.training.coverage import Source, complete_for, labels_in, missing_labels, partial_sources


@dataclass(frozen=True)
class GoldReader:
    """`taught` has the labels of the models that the run learns from."""

    format: str | None = None
    skip_bad: bool = False
    label_map: LabelMap = LabelMap()  # noqa: RUF009
    taught: Collection[str] = ()
    text_column: str | None = None
    span_groups: Sequence[str] | None = None

    def training(self, corpus: Corpus) -> list[Record]:
        records = self._read(corpus, "training", may_be_partial=True)
        return self._without(records, self.taught, "training")

    def dev(self, corpus: Corpus, train: list[Record]) -> list[Record]:
        """Dev data is complete for every label, unless the run has reason to think otherwise."""
        labels = labels_in(train).union(self.taught)
        may_be_partial = not train or any(missing_labels(record, labels) for record in train)
        records = self._read(corpus, "dev", may_be_partial=may_be_partial)
        if not may_be_partial:
            return records
        return self._without(records, labels, "dev")

    def _read(self, corpus: Corpus, split: str, *, may_be_partial: bool) -> list[Record]:
        """Records that nobody has labelled are left out, as they would teach that they hold no entity."""
        if isinstance(corpus, Iterator):
            corpus = list(corpus)
        paths = paths_in(corpus)
        records = as_records(
            corpus,
            format=self.format,
            skip_bad=self.skip_bad,
            text_column=self.text_column,
            span_groups=self.span_groups,
        )
        if may_be_partial:
            records = self._by_source(records, paths, split)
        if self.label_map:
            if split == "training":
                self.label_map.say_unused(labels_in(records).union(self.taught))
            records = list(map(self.label_map.record, records))
        labelled = [record for record in records if record.annotated != ()]
        if len(labelled) < len(records):
            say(f"Leaving out {len(records) - len(labelled)} unlabelled records of the {split} data.")
        prefix = f"{', '.join(map(str, paths))}: " if paths else ""
        if not records:
            raise GraphnerError(f"{prefix}the {split} data is empty.")
        if not any(record.entities for record in labelled):
            advice = "--labels leaves none." if self.label_map else 'Each record lists its own in "entities".'
            raise GraphnerError(f"{prefix}the {split} data has no entities. {advice}")
        return labelled

    def _by_source(self, records: list[Record], paths: list[Path], split: str) -> list[Record]:
        places = _places_of_sources(records, paths)
        if len(places) < 2:
            return records
        sources = [Source(name, [records[place] for place in own]) for name, own in places.items()]
        partial, marked = partial_sources(sources), list(records)
        for index, labels in partial.items():
            name, own = sources[index]
            if any(record.annotated is None for record in own):
                listed = _listed(self.label_map.of_all(labels))
                say(f"{name} is complete for the labels that it has: {listed}.")
            for place, record in zip(places[name], complete_for(own, labels), strict=True):
                marked[place] = record
        if not partial and all(record.annotated is None for record in records):
            say(f"The {len(sources)} sources of {split} data are taken as parts of one corpus.")
        return marked

    @staticmethod
    def _without(records: list[Record], others: Collection[str], split: str) -> list[Record]:
        """Says of `records` that they are not complete for those of `others` that they never mark."""
        labels = labels_in(records)
        if labels.issuperset(others) or all(record.annotated is not None for record in records):
            return records
        say(f"The {split} data is complete for the labels that it has: {_listed(labels)}.")
        return complete_for(records, labels)


def _listed(labels: Collection[str]) -> str:
    return ", ".join(sorted(labels)) or "none"


def _places_of_sources(records: list[Record], paths: list[Path]) -> dict[str, list[int]]:
    """The records of each path, and then all others. They are read together, which may merge some."""
    names = {each: str(path) for path in paths for each in (path, path.absolute())}
    name_of_file: dict[str, str] = {}
    for file in {record.file for record in records}:
        holders = chain([Path(file)], Path(file).parents) if file else ()
        name_of_file[file] = next((names[each] for each in holders if each in names), "The list of records")
    places: dict[str, list[int]] = {}
    for place, record in enumerate(records):
        places.setdefault(name_of_file[record.file], []).append(place)
    return places


def with_dev(train: list[Record], dev: list[Record] | None, config: Config, holdout_version: int) -> Split:
    """Holds dev data out of `train`, unless it is given."""
    if dev is not None:
        copies = count_copies(train, dev)
        if copies:
            say(
                f"{copies} of the {len(dev)} dev records are also in the training data, "
                "which flatters the dev scores."
            )
        return train, dev
    if not config.holdout:
        say("Nothing is held out, so the last epoch is kept.")
        return train, []
    split = first_hold_out if holdout_version == 1 else hold_out
    kept, held = split(train, config.holdout, config.seed)
    if held:
        say(f"Holding out {len(held)} records as dev data.")
    else:
        say("There is too little data to hold any out, so the last epoch is kept.")
    return kept, held
