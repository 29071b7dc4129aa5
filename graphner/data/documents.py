"""Groups the records that belong together."""

from collections.abc import Callable, Iterable, Iterator

from graphner.data.records import Record, Sentence

# A longer run of one doc_id is several documents, so that memory stays bounded.
LONGEST_DOCUMENT = 5_000
_CHARACTERS_IN_A_WORD = 6


def size(record: Record) -> int:
    """Roughly its words, and at least 1."""
    return 1 + len(record.content) // (1 if isinstance(record, Sentence) else _CHARACTERS_IN_A_WORD)


def documents[Item](items: Iterable[Item], record_of: Callable[[Item], Record]) -> Iterator[list[Item]]:
    """Runs of tokenised sentences with one doc_id in one file. Any other record is a document by itself."""
    document: list[Item] = []
    words = 0
    for item in items:
        record = record_of(item)
        name = record.document if isinstance(record, Sentence) else None
        if document and name != record_of(document[0]).document:
            yield document
            document, words = [], 0
        document.append(item)
        words += size(record)
        if name is None or words >= LONGEST_DOCUMENT:
            yield document
            document, words = [], 0
    if document:
        yield document
