"""The words round a sentence in its document, which an encoder may read along with it."""

from collections.abc import Iterable, Iterator

from graphner.data.documents import documents
from graphner.data.records import NO_CONTEXT, Context, Record, Sentence


def in_context(records: Iterable[Record], words: int) -> Iterator[tuple[Record, Context]]:
    """Each record, with up to `words` tokens of its document on either side. A text holds its own."""
    if not words:
        yield from ((record, NO_CONTEXT) for record in records)
        return
    for document in documents(records, lambda record: record):
        tokens = [token for each in document if isinstance(each, Sentence) for token in each.tokens]
        start = 0
        for record in document:
            end = start + len(record.content)
            yield record, context_of(tokens, start, end, words)
            start = end


def context_of(tokens: list[str], start: int, end: int, words: int) -> Context:
    return Context(tokens[max(start - words, 0) : start], tokens[end : end + words])
