"""Reading text with line numbers, and writing files whole or not at all."""

import errno
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from graphner.data import limits
from graphner.errors import GraphnerError, LocatedError

STANDARD_STREAM = Path("-")
_MOST_LINKS = 40
# Control codes that a terminal would obey. A carriage return is harmless before a line feed.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def uncompressed_name(path: Path) -> Path:
    """notes.txt for notes.txt.gz."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".xz") else path


def _through_compression(stream: BinaryIO, path: Path, mode: str) -> AbstractContextManager[Any]:
    if path.suffix.lower() == ".gz":
        return gzip.GzipFile("", mode, fileobj=stream, mtime=0)
    if path.suffix.lower() == ".xz":
        return lzma.LZMAFile(stream, mode)
    return nullcontext(stream)


@contextmanager
def binary_input(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a file, uncompressed if its extension says so. "-" is standard input."""
    is_file = path != STANDARD_STREAM
    try:
        with (
            open(path if is_file else sys.stdin.fileno(), "rb", closefd=is_file) as raw,
            _through_compression(raw, path, "rb") as stream,
        ):
            yield stream
    except gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError:
        raise LocatedError(f"{path}: this is not a whole {path.suffix} file.") from None
    except OSError as error:
        raise LocatedError(f"{path}: {error.strerror or error}.") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yields each UTF-8 line with its number from 1 and its line ending."""
    # Bad bytes are let through as surrogates and caught below, where their line is known.
    with binary_input(path) as binary, io.TextIOWrapper(binary, "utf-8-sig", "surrogateescape", "") as stream:
        for number, line in enumerate(iter(partial(stream.readline, limits.BYTES_AT_ONCE + 1), ""), 1):
            try:
                size = len(line.encode())
            except UnicodeEncodeError:
                raise LocatedError(
                    f"{path}:{number}: this is not UTF-8 text. Save the file as UTF-8."
                ) from None
            if size > limits.BYTES_AT_ONCE:
                raise LocatedError(f"{path}:{number}: the line is over {limits.BYTES_AT_ONCE:,} bytes long.")
            yield number, line


def read_text(path: Path) -> str:
    """The file's text with its line endings as they are, so that character offsets hold."""
    return "".join(line for _, line in numbered_lines(path))


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def descriptor_of(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for, through any links."""
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(path.parent)
        if path.name.isdecimal() and re.fullmatch(rf"/dev/fd|/proc/{os.getpid()}(/task/\d+)?/fd", folder):
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))


def is_stream(path: Path) -> bool:
    """Whether output goes straight to it: standard output, another open file, a pipe or a device."""
    if path == STANDARD_STREAM or descriptor_of(path) is not None:
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def _scratch_for(path: Path) -> Path:
    if not path.parent.is_file():  # else writing says "Not a directory", which is clearer than "File exists"
        path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name[:50]}.{os.getpid()}.partial")


@contextmanager
def _writing_to(name: str | Path, scratch: Path | None = None) -> Iterator[None]:
    """Makes a failure to write, such as a full disk, name the output that the user gave."""
    try:
        yield
    except BrokenPipeError:
        raise GraphnerError(f"{name}: the pipe was closed before all of the output was written.") from None
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename = str(name)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` only if the block ends without error."""
    if path.is_dir():
        raise GraphnerError(f"{path} is a folder. Give the name of a file to write.")
    target = path.resolve()
    scratch = _scratch_for(target)
    with _writing_to(path, scratch):
        try:
            # A private file stays private when it is written again.
            scratch.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
            yield scratch
            flush_to_disk(scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def folder_output(path: Path) -> Iterator[Path]:
    """Yields a scratch folder that becomes `path` only if the block ends without error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise GraphnerError(f"{path} exists. Give the name of a new or empty folder.")
    target = path.resolve()
    scratch = _scratch_for(target)
    with _writing_to(path, scratch):
        try:
            scratch.mkdir(target.stat().st_mode & 0o777 if target.exists() else 0o777)
            yield scratch
            scratch.replace(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def binary_output(path: Path) -> Iterator[BinaryIO]:
    """A file appears whole or not at all. A stream gets its bytes as they come."""
    descriptor = descriptor_of(path)
    if descriptor is not None:
        # Opening it by its name would start again at the top of a file that the shell appends to.
        with _writing_to(path), open(descriptor, "wb", closefd=False) as stream:
            yield stream
    elif is_stream(path):
        with _writing_to(path), path.open("wb") as stream:
            yield stream
    else:
        with (
            replacing(path) as scratch,
            scratch.open("wb") as raw,
            _through_compression(raw, path, "wb") as stream,
        ):
            yield stream


@contextmanager
def text_output(path: Path) -> Iterator[TextIO]:
    """Like `binary_output`, in UTF-8. "-" is standard output."""
    if path == STANDARD_STREAM:
        with _writing_to("standard output"):
            yield _safe_for_terminal(sys.stdout)
            sys.stdout.flush()
        return
    with (
        binary_output(path) as binary,
        io.TextIOWrapper(binary, "utf-8", "backslashreplace", "", line_buffering=is_stream(path)) as stream,
    ):
        yield _safe_for_terminal(stream)


class _Escaping(io.TextIOBase):
    """Spells out control codes in JSON's way, so that a line of JSON stays one."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal

    def write(self, text: str) -> int:
        self._terminal.write(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
        return len(text)


def _safe_for_terminal(stream: TextIO) -> Any:
    return _Escaping(stream) if stream.isatty() else stream
