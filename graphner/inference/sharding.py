"""Prediction that a launcher's processes share, in rounds: each gets a shard, and the first collects them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched

from graphner.data.documents import documents, size
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.inference.processes import Processes

Annotate = Callable[[Iterable[Record]], Iterable[Record]]

_WORDS_IN_A_SHARD = 10_000


def annotate_together(
    processes: Processes,
    annotate: Annotate,
    records: Iterable[Record],
    write: Callable[[Iterable[Record]], None],
) -> None:
    """Only the first process reads `records` and calls `write`, which gets them all in their order."""
    if processes.count == 1:
        write(annotate(records))
    elif processes.is_first:
        no_more_work = [None] * processes.count
        try:
            write(_lead(processes, annotate, records))
        except ValueError, OSError:
            processes.scatter(no_more_work)  # or the others would each report a lost connection
            raise
        processes.scatter(no_more_work)
    else:
        while (shard := processes.scatter(None)) is not None:
            processes.gather_in_first(_annotated(annotate, shard))


def _lead(processes: Processes, annotate: Annotate, records: Iterable[Record]) -> Iterator[Record]:
    for shards in map(list, batched(_shards(records), processes.count, strict=False)):
        shards += [[] for _ in range(processes.count - len(shards))]
        for result in processes.gather_in_first(_annotated(annotate, processes.scatter(shards))):
            if isinstance(result, GraphnerError):
                raise result
            yield from result


def _annotated(annotate: Annotate, shard: list[Record]) -> list[Record] | GraphnerError:
    """An error goes to the first process, which reports it once."""
    try:
        return list(annotate(shard))
    except GraphnerError as error:
        return error


def _shards(records: Iterable[Record]) -> Iterator[list[Record]]:
    """No document is divided, because its mentions pool their probabilities."""
    shard, words = [], 0
    for document in documents(records, lambda record: record):
        shard += document
        words += sum(map(size, document))
        if words >= _WORDS_IN_A_SHARD:
            yield shard
            shard, words = [], 0
    if shard:
        yield shard
