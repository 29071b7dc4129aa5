"""A list on disk, for text that may not fit in memory."""

import pickle
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile


class Spool[Item]:
    """Its file in `folder` has no name, so it is gone when the process ends, however it ends.

    No other process can write that file, which makes it safe to unpickle.
    """

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._ends = array("Q", [0])

    def extend(self, items: Iterable[Item]) -> None:
        self._file.seek(self._ends[-1])
        for item in items:
            self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(item)))

    def close(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> Item:
        self._file.seek(self._ends[index])
        return pickle.loads(self._file.read(self._ends[index + 1] - self._ends[index]))

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))
