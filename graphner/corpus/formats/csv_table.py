"""CSV: graphner's own table, with a row for each entity, or any table with a column of texts."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from graphner.corpus.fields import annotation_fields, other_fields
from graphner.corpus.json_values import to_json
from graphner.corpus.mentions import Mention, with_mentions
from graphner.corpus.source import Source
from graphner.data import limits
from graphner.data.files import is_stream, text_output, uncompressed_name
from graphner.data.records import Entity, Record, Sentence, Text, with_nesting
from graphner.errors import GraphnerError

HOLDS = {"score", "fragments", "extra"}

COLUMNS = (
    "record",
    "doc_id",
    "label",
    "start",
    "end",
    "entity",
    "score",
    "depth",
    "parent",
    "fragments",
    "text",
    "tokens",
)
# Before the name of a record's own field that is also one of COLUMNS.
_OWN_FIELD = "record."
_ENTITY_COLUMNS = {"record", "label", "start", "end"}
_ANNOTATION_NAME = re.compile(
    r"(start|end|begin)(_?(char|offset|index|pos))?|ner|bio|iob|(ner_?)?tags?", re.I
)
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe stands before it.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")


def _guarded(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write(records: Iterable[Record], path: Path, notes: Counter[str]) -> None:
    """A record's first row also holds its text or tokens, so that the table reads back."""
    remaining = iter(records)
    with text_output(path) as stream:
        first = list(islice(remaining, 1))
        own_columns = {name: _column_for(name) for record in first for name in record.extra}
        if not is_stream(path):
            stream.write("\ufeff")  # without it, Excel does not read UTF-8
        columns = [*COLUMNS, *own_columns.values()]
        csv.writer(stream).writerow(map(_guarded, columns))
        # Quotes keep a cell whole in a spreadsheet that also splits at semicolons.
        table = csv.DictWriter(stream, columns, quoting=csv.QUOTE_NONNUMERIC)
        for number, record in enumerate(chain(first, remaining), 1):
            rows = [_row(entity) for entity in with_nesting(record)] or [{}]
            if isinstance(record, Sentence):
                rows[0]["tokens"] = to_json(record.tokens)
            else:
                rows[0]["text"] = record.text
            shared: dict[str, Any] = {"record": number, "doc_id": record.doc_id}
            for name, value in record.extra.items():
                if name in own_columns:
                    shared[own_columns[name]] = to_json(value) if isinstance(value, list | dict) else value
                else:
                    notes["fields that the first record lacks have no column, and were left out"] += 1
            for row in rows:
                table.writerow({name: _guarded(value) for name, value in (row | shared).items()})


def _column_for(field: str) -> str:
    is_taken = field.strip().lower() in COLUMNS or field.startswith(_OWN_FIELD)
    return _OWN_FIELD + field if is_taken else field


def _row(entity: Entity) -> dict[str, Any]:
    row = {name: getattr(entity, name) for name in ("label", "score", "depth", "parent")}
    row |= {"start": entity.span[0], "end": entity.span[1], "entity": entity.text}
    return row | {"fragments": json.dumps(entity.fragments) if entity.fragments else None}


def has_text_column(source: Source) -> bool:
    """For a .tsv file, which may as well be CoNLL columns."""
    names = [name.strip().strip('"').lower() for name in "".join(source.head(1)).split("\t")]
    return source.options.text_column is not None or ("text" in names and not {"tag", "ner"} & set(names))


def read(source: Source) -> Iterator[Record]:
    rows = _rows(source)
    line, header = next(rows, (0, []))
    if not header:
        return
    names = [name.strip() for name in header]
    repeated = [name for name, count in Counter(names).items() if count > 1 and name]
    if repeated:
        raise source.error(line, f"two columns have the name {repeated[0]!r}.")
    if {name.lower() for name in names} >= _ENTITY_COLUMNS:
        yield from _entity_table(source, names, rows)
    else:
        yield from _text_table(source, line, names, rows)


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with its first line."""
    first = "".join(source.head(1))
    is_for_excel = bool(re.fullmatch(r"sep=.?", first))  # a line that names the separator
    header = re.sub(r'"[^"]*"', "", "".join(source.head(2)) if is_for_excel else first)
    is_tsv = uncompressed_name(source.path).suffix.lower() == ".tsv"
    delimiter = "\t" if is_tsv else max(",;\t|", key=header.count)
    csv.field_size_limit(limits.BYTES_AT_ONCE)
    reader = csv.reader((line for _, line in source.raw_lines()), delimiter=delimiter, strict=True)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)) and not (is_for_excel and line == 1):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise source.error(
            line, "a quoted cell that starts in this row does not end where a cell should."
        ) from None


def _named(source: Source, line: int, names: list[str], row: list[str]) -> dict[str, str]:
    if any(map(str.strip, row[len(names) :])):
        raise source.error(
            line,
            f"this row has {len(row)} cells for {len(names)} columns. Does a text lack its quotes?",
        )
    cells = [*row, *[""] * len(names)]
    return {name: cell for name, cell in zip(names, cells, strict=False) if name or cell.strip()}


def _text_table(
    source: Source, line: int, names: list[str], rows: Iterator[tuple[int, list[str]]]
) -> Iterator[Text]:
    wanted = source.options.text_column or "text"
    matching = [name for name in names if name == wanted] or [
        name for name in names if name.lower() == wanted.lower()
    ]
    if not matching:
        listed = ", ".join(repr(name[:40]) for name in names[:12])
        advice = "The first row must name the columns, and --text-column the one that holds the texts."
        if any(map(_ANNOTATION_NAME.fullmatch, names)):
            advice = "For a token and its tag on each row, save those two columns with a tab between them."
        raise source.error(line, f"there is no column {wanted!r}, only {listed}. {advice}")
    for line, row in rows:
        with source.record_at(source.origin(line)):
            fields = _named(source, line, names, row)
            text = fields.pop(matching[0])
            if source.options.entities:
                for name in {*annotation_fields(fields), *filter(_ANNOTATION_NAME.fullmatch, fields)}:
                    source.notes[
                        f"rows have {name!r}, which looks like entities and was not read as such"
                    ] += 1
            details = other_fields(fields, tokenised=False)
            details["doc_id"] = details["doc_id"] or None
            yield Text(text, annotated=(), origin=source.place, **details)


def _entity_table(
    source: Source, names: list[str], rows: Iterator[tuple[int, list[str]]]
) -> Iterator[Record]:
    names = [name.lower() if name.lower() in COLUMNS else name.removeprefix("'") for name in names]
    column = names.index("record")
    for _, run in groupby(rows, lambda row: row[1][column : column + 1]):
        block = list(run)
        with source.record_at(source.origin(block[0][0])):
            unguarded = [(line, [cell.removeprefix("'") for cell in row]) for line, row in block]
            yield _record(source, [(line, _named(source, line, names, row)) for line, row in unguarded])


def _record(source: Source, rows: list[tuple[int, dict[str, str]]]) -> Record:
    with_content = (row for _, row in rows if row.get("text") or row.get("tokens", "").strip())
    first = next(with_content, rows[0][1])
    details: dict[str, Any] = {"doc_id": first.get("doc_id") or None, "origin": source.place}
    details["extra"] = {
        name.removeprefix(_OWN_FIELD): cell for name, cell in first.items() if name not in COLUMNS
    }
    record: Record
    if first.get("tokens", "").strip():
        record = Sentence(_json_list(first["tokens"]), **details)
    elif "text" in first:
        record = Text(first["text"], **details)
    else:
        raise GraphnerError("the column 'text' is missing.")
    entity_rows = {number: row for number, row in rows if row.get("label") or row.get("start")}
    return with_mentions(source, record, list(entity_rows.values()), _mention, lines=list(entity_rows))


def _json_list(cell: str) -> list[Any]:
    try:
        return json.loads(cell)
    except ValueError, RecursionError:
        raise GraphnerError(f"expected a JSON list, not {cell[:60]!r}.") from None


def _number(row: dict[str, str], column: str) -> float:
    """pandas writes 4 as 4.0, and some spreadsheets have a decimal comma."""
    if column != "score" and re.fullmatch(r"\s*\d+[.,]\d{3}\s*", row[column]):
        raise GraphnerError(
            f"the {column} {row[column]!r} is ambiguous. Save it with no thousands separator."
        )
    try:
        return float(row[column].replace(",", "."))
    except ValueError:
        raise GraphnerError(f"the {column} must be a number, not {row[column][:60]!r}.") from None


def _mention(row: dict[str, str]) -> Mention:
    if row.get("fragments", "").strip():
        parts = _json_list(row["fragments"])
    else:
        parts = [(_number(row, "start"), _number(row, "end"))]
    score = _number(row, "score") if row.get("score", "").strip() else None
    return Mention(parts, row["label"], row.get("entity"), {"score": score})
