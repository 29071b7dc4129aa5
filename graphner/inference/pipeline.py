"""From records to their candidate spans: passages, batches, and the way back to each record's offsets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from graphner.data.batching import budget_batches
from graphner.data.documents import documents
from graphner.data.records import Record
from graphner.decoding.candidates import Candidate, ScoredRecord, candidates_of_passages
from graphner.decoding.decision import Decision
from graphner.inference.scorer import Scorer
from graphner.manifest.schema import Schema
from graphner.text.passages import Passage

# It reads this far ahead, to find sentences of like length to batch.
WORDS_AHEAD = 25_000


@dataclass
class _Chunk:
    """Passages that are scored together, each with the record that its candidates go to.

    A long text spreads over several chunks, and is `finished` in the one that has its last passage.
    """

    passages: list[Passage] = field(default_factory=list)
    owners: list[ScoredRecord] = field(default_factory=list)
    finished: list[ScoredRecord] = field(default_factory=list)
    words: int = 0


def scored_documents(
    records: Iterable[Record], scorer: Scorer, schema: Schema, decision: Decision
) -> Iterator[list[ScoredRecord]]:
    """Each document's records with their candidates, lazily and in order."""
    return documents(_scored_records(records, scorer, schema, decision), attrgetter("record"))


def _scored_records(
    records: Iterable[Record], scorer: Scorer, schema: Schema, decision: Decision
) -> Iterator[ScoredRecord]:
    for chunk in _chunks(records, schema):
        found = _candidates(chunk.passages, scorer, schema, decision)
        for owner, candidates in zip(chunk.owners, found, strict=True):
            owner.candidates.extend(candidates)
        yield from chunk.finished


def _chunks(records: Iterable[Record], schema: Schema) -> Iterator[_Chunk]:
    chunk = _Chunk()
    for record in records:
        scored = ScoredRecord(record, [])
        for passage in schema.segmenter.passages(record, schema.max_width):
            if chunk.words >= WORDS_AHEAD:
                yield chunk
                chunk = _Chunk()
            chunk.passages.append(passage)
            chunk.owners.append(scored)
            chunk.words += len(passage.sentence.tokens)
        chunk.finished.append(scored)
        chunk.words += 1  # so that empty records fill a chunk too
        if chunk.words >= WORDS_AHEAD:
            yield chunk
            chunk = _Chunk()
    yield chunk


def _candidates(
    passages: Sequence[Passage], scorer: Scorer, schema: Schema, decision: Decision
) -> list[list[Candidate]]:
    sentences = scorer.prepared([passage.sentence for passage in passages])
    sizes = [scorer.tokenizer.count(sentence.tokens) for sentence in sentences]
    groups = budget_batches(sizes, scorer.batch_pieces)
    batches = [[sentences[index] for index in group] for group in groups]
    found: dict[int, list[Candidate]] = {}
    for group, scored in zip(groups, scorer.score(batches, decision), strict=True):
        own = candidates_of_passages(
            scored, [passages[index] for index in group], schema.label_sets, decision.min_probability
        )
        found.update(zip(group, own, strict=True))
    return [found[index] for index in range(len(sentences))]
