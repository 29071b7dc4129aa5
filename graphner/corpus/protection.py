"""Keeps an output from replacing, or becoming part of, what is being read."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from graphner.data.files import STANDARD_STREAM
from graphner.errors import GraphnerError

# A file with the first extension is read together with the one of its name that has the second.
_PARTNERS = {".txt": ".ann", ".ann": ".txt"}
_TREES = ".ptb"


def protect(out: Path, *inputs: str | Path | None, model: str | Path | None = None) -> None:
    """Refuses an `out` that is an input under any name, or that lies in an input folder.

    "-" is standard output as `out`, and standard input as an input. Inputs that are None are passed over.
    """
    name = "standard output" if out == STANDARD_STREAM else str(out)
    written = _regular_file(out, sys.stdout)
    paths = [Path(path) for path in inputs if path is not None]
    # `> MODEL/scores.json` has made an empty file by now, which is no part of the model.
    is_new_report = out == STANDARD_STREAM and written is not None and written.st_size == 0
    if model is not None and not is_new_report:
        paths.append(Path(model))
    for path in paths:
        if written is not None and any(_is_file(written, file) for file in _files_read(path)):
            what = f"lies in the input folder {path}" if path.is_dir() else "is also an input"
            raise GraphnerError(f"{name} {what}, and would change it. Write to another path.")
        if out == STANDARD_STREAM or path == STANDARD_STREAM:
            continue
        if path.is_dir() and _real(out).is_relative_to(_real(path)):
            raise GraphnerError(f"{name} lies in the input folder {path}. Write to another path.")
        if _real(out) in map(_real, _partners(path)):
            raise GraphnerError(f"{name} would be read as a part of the input {path}. Write to another path.")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _regular_file(path: Path, standard_stream: TextIO) -> os.stat_result | None:
    """None for what cannot be lost: a pipe, a terminal, or a file that is not there."""
    try:
        status = os.fstat(standard_stream.fileno()) if path == STANDARD_STREAM else path.stat()
    except OSError, AttributeError:  # a notebook's streams have no descriptor
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _is_file(written: os.stat_result, path: Path) -> bool:
    status = _regular_file(path, sys.stdin)
    return status is not None and os.path.samestat(status, written)


def _files_read(path: Path) -> Iterator[Path]:
    if path == STANDARD_STREAM:
        yield path
    elif path.is_dir():
        yield from path.absolute().rglob("*")
    else:
        yield path
        yield from _partners(path)


def _partners(path: Path) -> list[Path]:
    if not path.is_file():
        return []
    suffixes = [_PARTNERS.get(path.suffix.lower(), _TREES)]
    suffixes += [suffix.upper() for suffix in suffixes]
    return [path.with_suffix(suffix) for suffix in suffixes]
