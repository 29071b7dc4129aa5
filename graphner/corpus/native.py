"""The native format: JSON Lines, one tokenised sentence or one text to a line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from graphner.errors import GraphnerError, located
from graphner.files import numbered_lines, text_output
from graphner.records import Entity, Record, Sentence, Text

_TOKEN_OFFSETS = ("start", "end")
_CHARACTER_OFFSETS = ("start_char", "end_char")
_PARSE = ("pos", "heads", "deprels", "tree", "parser", "phrase_parser")
_DETAILS = ("text", "score", "depth", "parent")


def read(path: Path) -> Iterator[Record]:
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        origin = f"{path}:{number}"
        try:
            fields = json.loads(line)
        except json.JSONDecodeError as error:
            raise GraphnerError(
                f"{origin}: broken JSON at column {error.pos + 1} ({error.msg}). "
                "Each line must be one whole JSON object."
            ) from None
        yield from_json(fields, origin)


def from_json(fields: Any, origin: str = "") -> Record:
    with located(origin):
        if not isinstance(fields, dict) or not ("tokens" in fields or "text" in fields):
            raise GraphnerError('a record must be a JSON object with "tokens" or "text".')
        extra = dict(fields)
        listed = extra.pop("entities", None)
        if not isinstance(listed, list | None):
            raise GraphnerError('"entities" must be a list.')
        offsets = _TOKEN_OFFSETS if "tokens" in fields else _CHARACTER_OFFSETS
        entities = [_entity(entity, offsets) for entity in listed or ()]
        doc_id = extra.pop("doc_id", None)
        if not isinstance(doc_id, str | int | None):
            raise GraphnerError('"doc_id" must be a string or a whole number.')
    if "tokens" in fields:
        parse = {name: extra.pop(name, None) for name in ("tokens", *_PARSE)}
        return Sentence(**parse, entities=entities, doc_id=doc_id, origin=origin, extra=extra)
    return Text(extra.pop("text"), entities=entities, doc_id=doc_id, origin=origin, extra=extra)


def _entity(fields: Any, offsets: tuple[str, str]) -> Entity:
    if not isinstance(fields, dict) or not all(type(fields.get(name)) is int for name in offsets):
        raise GraphnerError(
            f'each entity of this record needs whole numbers "{offsets[0]}" and "{offsets[1]}" '
            f'and a "label"; found {json.dumps(fields)[:100]}.'
        )
    if not isinstance(fields.get("label"), str) or not fields["label"].strip():
        raise GraphnerError(f'entity ({fields[offsets[0]]}, {fields[offsets[1]]}) needs a "label" string.')
    return Entity(**{name: fields.get(name) for name in (*offsets, "label", *_DETAILS)})


def to_json(record: Record) -> dict[str, Any]:
    fields: dict[str, Any] = {} if record.doc_id is None else {"doc_id": record.doc_id}
    if isinstance(record, Sentence):
        fields["tokens"], offsets = record.tokens, _TOKEN_OFFSETS
    else:
        fields["text"], offsets = record.text, _CHARACTER_OFFSETS
    fields["entities"] = [_entity_json(entity, offsets) for entity in record.entities]
    fields |= {name: value for name in _PARSE if (value := getattr(record, name, None)) is not None}
    return fields | {name: value for name, value in record.extra.items() if name not in fields}


def _entity_json(entity: Entity, offsets: tuple[str, str]) -> dict[str, Any]:
    fields = {**dict(zip(offsets, entity.span, strict=True)), "label": entity.label}
    fields |= {name: value for name in _DETAILS if (value := getattr(entity, name)) is not None}
    if entity.depth is not None:
        fields["parent"] = entity.parent
    return fields


def write(records: Iterable[Record], path: Path) -> None:
    with text_output(path) as stream:
        for record in records:
            stream.write(json.dumps(to_json(record), ensure_ascii=False) + "\n")
