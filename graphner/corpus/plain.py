"""Plain text, with no entities."""

from collections.abc import Iterator
from pathlib import Path

from graphner.files import numbered_lines, read_text
from graphner.records import Text


def read(path: Path) -> Iterator[Text]:
    yield Text(read_text(path), doc_id=path.stem, origin=str(path))


def read_lines(path: Path) -> Iterator[Text]:
    for number, line in numbered_lines(path):
        yield Text(line.rstrip("\r\n"), origin=f"{path}:{number}")
