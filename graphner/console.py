"""Messages on standard error. Users' text is shown as text, never as markup or control codes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@cache
def _console() -> Console:
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False)


def __getattr__(name: str) -> Console:
    """`console` is made at its first use, because importing rich would slow every command's start."""
    if name != "console":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _console()


@contextmanager
def silenced() -> Iterator[None]:
    """No message or progress bar is shown inside this block."""
    console = _console()
    was_quiet, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = was_quiet


def visible(text: str) -> str:
    """The text with its control codes spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    _console().print(visible(message), soft_wrap=True)


def say_counts(place: object, counts: Mapping[str, int]) -> None:
    for what, count in counts.items():
        if count:
            say(f"note: {place}: {count:,} {what}.")
