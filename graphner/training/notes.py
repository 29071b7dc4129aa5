"""Keeps what a teacher believes, so that it reads each text once, even if the run is stopped."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from graphner.data.records import Record
from graphner.errors import GraphnerError, first_line
from graphner.inference.probabilities import Beliefs
from graphner.training.teachers import Teacher


class Notes:
    """A file with one line for each document. It holds offsets, labels and probabilities, and no text."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def complete(self, teacher: Teacher, records: Iterable[Record], advance: Callable[[int], None]) -> None:
        """Has the teacher read those of `records` that the file lacks."""
        done = self._count_and_mend()
        advance(done)
        for document in teacher.read(islice(records, done, None)):
            rows = [[[*chain(*parts), labels] for parts, labels in beliefs.items()] for beliefs in document]
            with self.path.open("a", encoding="ascii") as stream:
                stream.write(json.dumps(rows, separators=(",", ":")) + "\n")
            advance(len(document))

    def __iter__(self) -> Iterator[Beliefs]:
        with self.path.open("rb") as stream:
            for line in stream:
                yield from self._parsed(line)

    def _count_and_mend(self) -> int:
        """The number of records in the file. A last line that a kill has cut short is removed."""
        records = size = 0
        self.path.touch()
        with self.path.open("rb+") as stream:
            for line in stream:
                if line.endswith(b"\n"):
                    records += len(self._parsed(line))
                    size += len(line)
            stream.truncate(size)
        return records

    def _parsed(self, line: bytes) -> list[Beliefs]:
        try:
            return [
                {tuple(zip(edges[::2], edges[1::2], strict=True)): labels for *edges, labels in rows}
                for rows in json.loads(line)
            ]
        except (ValueError, TypeError) as error:
            raise GraphnerError(
                f"{self.path} is damaged ({first_line(error)}). Delete it, and resume again."
            ) from None
