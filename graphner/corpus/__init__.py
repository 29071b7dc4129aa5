"""Reading corpora and texts."""

from collections.abc import Iterator
from pathlib import Path

from graphner.corpus import native, plain
from graphner.errors import GraphnerError
from graphner.files import STANDARD_STREAM
from graphner.records import Record


def read(path: str | Path, *, lines: bool = False) -> list[Record]:
    """The records of a file, or of a folder's files in name order.

    A .txt file is one text. With `lines`, each line of any file is one text.
    """
    return list(stream(path, lines=lines))


def stream(path: str | Path, *, lines: bool = False) -> Iterator[Record]:
    """Like `read`, one record at a time."""
    for file in files_of(Path(path)):
        if lines:
            yield from plain.read_lines(file)
        elif file.suffix.lower() == ".txt":
            yield from plain.read(file)
        else:
            yield from native.read(file)


def files_of(path: Path) -> list[Path]:
    if path != STANDARD_STREAM and not path.exists():
        raise GraphnerError(f"{path}: no such file or folder.")
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
