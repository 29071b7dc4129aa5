"""Picks the records of a pool that are most worth annotating."""

import hashlib
import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphner.console import say
from graphner.corpus import Corpus, protect, write
from graphner.corpus.pools import paths_in, unlabelled_records
from graphner.corpus.writing import choose_format
from graphner.data.holdout import wording
from graphner.data.records import Record
from graphner.decoding.entities import accept, as_entities
from graphner.decoding.pooling import Pooled
from graphner.errors import GraphnerError
from graphner.inference.loading import load
from graphner.inference.probabilities import pooled_documents
from graphner.inference.recognizer import Recognizer
from graphner.text.tokens import TokenRules

METHODS = ("doubt", "variety")

# Only so many records are held, whatever the size of the pool.
_SHORTLIST_FOR_EACH_PICK, _SHORTEST_SHORTLIST = 10, 10_000
# What is left of a word's worth, each time that a chosen record has it.
_WORTH_OF_A_REPEAT = 0.5
# The doubt of a word in no likely span. The model may be overlooking an entity there.
_LEAST_DOUBT = 0.05
# Opening a record costs an annotator as much as reading this many words.
_WORDS_OF_OVERHEAD = 5

_PLAIN_RULES = TokenRules()


class _Entry(NamedTuple):
    """`doubts` has each of the record's words. Entries sort by `promise`, and then at random."""

    promise: float
    digest: bytes
    record: Record
    doubts: dict[str, float]
    cost: int


def select(
    model: str | Path | Recognizer,
    pool: Corpus,
    count: int,
    *,
    out: str | Path | None = None,
    exclude: Corpus | None = None,
    by: str = "doubt",
    to: str | None = None,
    precision: str = "auto",
    device: str = "auto",
    **reading: Any,
) -> list[Record]:
    """The `count` records of `pool` to annotate next, best first, with the model's entities as suggestions.

    None is a copy of another, or of one in `exclude`, which has those that are annotated already. They are
    written to `out`, if it is given, in the format `to`. `reading` has the options of `read` for `pool`.
    """
    if not (isinstance(count, int) and count > 0):
        raise GraphnerError(f"the count must be a whole number of at least 1, not {count!r}.")
    if by not in METHODS:
        raise GraphnerError(f"records are selected by {' or '.join(METHODS)}, not by {by!r}.")
    if out is not None:
        folder = None if isinstance(model, Recognizer) else model
        protect(Path(out), *paths_in(pool), *paths_in(exclude), model=folder)
        to = choose_format(Path(out), to)
    recognizer = model if isinstance(model, Recognizer) else load(model, device=device, precision=precision)

    seen, covered = set(), Counter[str]()
    for record in (
        () if exclude is None else unlabelled_records(exclude, skip_bad=reading.get("skip_bad", False))
    ):
        seen.add(_digest(record))
        covered.update(set(_words(record.whole_surface)))
    entries = _entries(recognizer, unlabelled_records(pool, **reading), seen, by)
    shortlist = heapq.nlargest(max(_SHORTLIST_FOR_EACH_PICK * count, _SHORTEST_SHORTLIST), entries)
    if not shortlist:
        raise GraphnerError("the pool has no text, apart from any that is excluded.")
    if len(shortlist) < count:
        say(f"note: the pool has only {len(shortlist)} different records to choose from.")
    chosen = _most_varied(shortlist, covered, count)
    if out is not None:
        write(chosen, out, format=to)
    return chosen


def _digest(record: Record) -> bytes:
    return hashlib.blake2b(wording(record).encode(errors="replace"), digest_size=8).digest()


def _words(text: str) -> list[str]:
    return [text[start:end].casefold() for start, end in _PLAIN_RULES.split(text)]


def _entries(recognizer: Recognizer, pool: Iterable[Record], seen: set[bytes], by: str) -> Iterator[_Entry]:
    label_sets = recognizer.manifest.schema.label_sets
    for document in pooled_documents(recognizer, pool):
        for record, pooled in document:
            digest, words = _digest(record), _words(record.whole_surface)
            if digest in seen or not words:
                continue
            seen.add(digest)
            doubts, cost = dict.fromkeys(words, _LEAST_DOUBT), len(words) + _WORDS_OF_OVERHEAD
            promise = 0.0
            if by == "doubt":
                _add_doubts(doubts, record, pooled)
                promise = sum(doubts.values()) / cost
            entities = as_entities(record, accept(pooled, label_sets, recognizer.decision))
            yield _Entry(promise, digest, record.with_predictions(entities), doubts, cost)


def _add_doubts(doubts: dict[str, float], record: Record, pooled: Iterable[Pooled]) -> None:
    """A span's doubt is 1 at even odds, and is shared among its words."""
    for candidate, probabilities in pooled:
        doubt = sum(4 * each * (1 - each) for each in probabilities.values())
        words = _words(record.surface_of(candidate.offsets))
        for word in words:
            doubts[word] = doubts.get(word, 0) + doubt / len(words)


def _most_varied(entries: Sequence[_Entry], covered: Counter[str], count: int) -> list[Record]:
    """Takes the record with the most worth for its length, again and again.

    A word is worth more if it is in doubt and common, and less for each chosen record that has it. Worth only
    falls, so a record is weighed again only when it comes to the top.
    """
    frequencies = Counter(word for entry in entries for word in entry.doubts)

    def worth(entry: _Entry) -> float:
        total = sum(
            doubt * math.log1p(frequencies[word]) * _WORTH_OF_A_REPEAT ** covered[word]
            for word, doubt in entry.doubts.items()
        )
        return total / entry.cost

    waiting = [(-worth(entry), index) for index, entry in enumerate(entries)]
    heapq.heapify(waiting)
    chosen: list[Record] = []
    while waiting and len(chosen) < count:
        _, index = heapq.heappop(waiting)
        now = -worth(entries[index]), index
        if waiting and now > waiting[0]:
            heapq.heappush(waiting, now)
        else:
            chosen.append(entries[index].record)
            covered.update(entries[index].doubts.keys())
    return chosen
