"""Splits dev data off a corpus, so that it says how a model does on text that is new to it."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from graphner.data.gold import gold_spans
from graphner.data.nesting import count_crossing, count_sharing
from graphner.data.records import Record

Split = tuple[list[Record], list[Record]]

# Records with no doc_id are held out in at least this many runs of neighbours, each of at most this length.
_FEWEST_RUNS, _LONGEST_RUN = 3, 100


def hold_out(records: Sequence[Record], share: float, seed: int) -> Split:
    """Holds out whole documents or, where there are none, runs of neighbouring records.

    Copies of a record stay on one side. The training side keeps an example of each set of labels, and of
    each way in which entities overlap.
    """
    ways = groupings(records, run_length=share * len(records) / _FEWEST_RUNS)
    return split_by_groups(records, ways, list(map(_lessons, records)), share, seed)


def groupings(records: Sequence[Record], run_length: float) -> Iterator[list[Hashable]]:
    """Each record's group by document, then by run of neighbours, then by itself. Copies stay together."""
    run = min(math.ceil(run_length), _LONGEST_RUN)
    by_run = [index // run for index in range(len(records))]
    by_document = [record.document or name for record, name in zip(records, by_run, strict=True)]
    for names in (by_document, by_run, range(len(records))):
        yield _copies_together(records, names)


def wording(record: Record) -> str:
    """What copies of a record share, however they are spaced, tokenised or capitalised."""
    return "".join(record.whole_surface.casefold().split())


def count_copies(train: Iterable[Record], dev: Iterable[Record]) -> int:
    """The dev records that are also in the training data."""
    trained = set(map(wording, train)) - {""}
    return sum(wording(record) in trained for record in dev)


def _copies_together(records: Sequence[Record], names: Iterable[Hashable]) -> list[Hashable]:
    """Each record's group, where a copy takes that of the first record like it."""
    first: dict[str, Hashable] = {}
    return [first.setdefault(wording(record), name) for record, name in zip(records, names, strict=True)]


def _lessons(record: Record) -> set[Hashable]:
    """What a model could not learn if all records like this one were held out."""
    gold = gold_spans(record)
    lessons: set[Hashable] = set(gold.values())
    if count_sharing((span,) for span in gold):
        lessons.add("overlapping")
    if count_crossing(gold):
        lessons.add("crossing")
    return lessons


def split_by_groups(
    records: Sequence[Record],
    ways: Iterable[Iterable[Hashable]],
    lessons: Sequence[set[Hashable]],
    share: float,
    seed: int,
) -> Split:
    """Uses the first of `ways`, which each name every record's group, that holds any entity out."""
    for names in ways:
        groups = defaultdict(list)
        for index, name in enumerate(names):
            groups[name].append(index)
        held = _choose_groups(list(groups.values()), lessons, share, seed)
        if any(records[index].entities for index in held):
            kept = [record for index, record in enumerate(records) if index not in held]
            return kept, [records[index] for index in sorted(held)]
    return list(records), []


def _choose_groups(
    groups: list[list[int]], lessons: Sequence[set[Hashable]], share: float, seed: int
) -> set[int]:
    """A group is passed over if it is too large for the share, or is the last that holds some lesson."""
    random.Random(seed).shuffle(groups)
    lessons_of_groups = [set().union(*(lessons[index] for index in group)) for group in groups]
    holders = Counter(lesson for own in lessons_of_groups for lesson in own)
    held: set[int] = set()
    for group, own in zip(groups, lessons_of_groups, strict=True):
        if len(held) >= share * len(lessons):
            break
        fits = len(held) + len(group) <= max(share, 0.5) * len(lessons)
        if fits and all(holders[lesson] > 1 for lesson in own):
            held.update(group)
            holders.subtract(own)
    return held
