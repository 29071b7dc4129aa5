"""The values in a JSON file, each with its line: JSON Lines, one array, or one indented object."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from graphner.corpus.source import Source
from graphner.errors import GraphnerError

_FILLED = re.compile(r"\S")


def json_values(source: Source) -> Iterator[tuple[str, Any]]:
    first = "".join(source.head(1))
    try:
        yield from _from_document(source) if first == "{" or first.startswith("[") else _from_lines(source)
    except RecursionError:
        raise GraphnerError(f"{source.path}: the JSON is nested too deeply.") from None


def _from_lines(source: Source) -> Iterator[tuple[str, Any]]:
    for number, line in source.lines():
        if line.strip():
            try:
                value = json.loads(line)
            except ValueError as error:
                cause = (
                    f"column {error.pos + 1}: {error.msg}"
                    if isinstance(error, json.JSONDecodeError)
                    else error
                )
                raise source.error(
                    number, f"broken JSON ({cause}). Each line must be one whole object."
                ) from None
            yield source.origin(number), value


def _from_document(source: Source) -> Iterator[tuple[str, Any]]:
    text, decoder = source.text(), json.JSONDecoder()

    def after_space(position: int) -> int:
        filled = _FILLED.search(text, position)
        return filled.start() if filled else len(text)

    position, line, counted = after_space(0), 1, 0
    in_array = text.startswith("[", position)
    position = after_space(position + in_array)
    try:
        for number in count(1):
            if text.startswith("]", position) if in_array else position == len(text):
                break
            if in_array and number > 1:
                if not text.startswith(",", position):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
                position = after_space(position + 1)
            line, counted = line + text.count("\n", counted, position), position
            value, position = decoder.raw_decode(text, position)
            yield source.origin(line) + (f" (record {number})" if in_array else ""), value
            position = after_space(position)
        if in_array and text[position:].rstrip() != "]":
            raise json.JSONDecodeError("Expecting one array, and nothing after its ']'", text, position)
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"broken JSON (column {error.colno}: {error.msg}).") from None
