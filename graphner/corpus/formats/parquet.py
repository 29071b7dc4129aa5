"""Parquet, with a row for each record. The columns are the fields of any JSON layout."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphner.corpus.formats import json_layouts, tag_lists
from graphner.corpus.mentions import MALFORMED
from graphner.corpus.source import Source
from graphner.data.files import binary_input, binary_output
from graphner.data.records import PARSE_FIELDS, Record, is_list_of
from graphner.errors import GraphnerError, LocatedError

_ROWS_AT_ONCE = 1_000
# A table has every column in every row, so a null in one of these is a field that the record lacks.
_OPTIONAL = ("doc_id", "tokens", "annotated", *PARSE_FIELDS)


def import_pyarrow() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise GraphnerError("Parquet needs pyarrow. Install it with: pip install pyarrow") from None
    return pyarrow


def read(source: Source) -> Iterator[Record]:
    return json_layouts.from_values(source, _rows(source))


def _rows(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    pyarrow = import_pyarrow()
    with binary_input(source.path) as stream:
        if not stream.seekable():
            raise GraphnerError(f"{source.path}: Parquet cannot be read from a pipe. Give the file's path.")
        try:
            file = pyarrow.parquet.ParquetFile(stream, page_checksum_verification=True)
            names = _class_names(file.schema_arrow.metadata or {})
            rows = (row for batch in file.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{source.path} (row {number})", _fields(tag_lists.with_tag_names(row, names), source)
        except pyarrow.ArrowException, OSError, UnicodeError:
            raise LocatedError(f"{source.path}: this is not a whole Parquet file.") from None


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """The names of each column's numbered tags, which Hugging Face's library stores in the schema."""
    names = {}
    with suppress(*MALFORMED):
        for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            with suppress(*MALFORMED):
                inner = feature[0] if isinstance(feature, list) else feature["feature"]
                names[column] = list(inner["names"])
    return names


def _fields(row: dict[str, Any], source: Source) -> dict[str, Any]:
    fields = without_absent_fields(row)
    if "text" in fields and "tokens" not in fields and source.options.text_column is None:
        return json_layouts.with_text_from(fields, "text", source)
    return fields


def without_absent_fields(row: dict[str, Any]) -> dict[str, Any]:
    """A row of an Arrow table as the JSON object that it was made from."""
    fields = {}
    for name, value in row.items():
        if isinstance(value, float) and math.isnan(value):  # a missing value of pandas, which JSON lacks
            value = None
        is_absent = name in _OPTIONAL or (name == "text" and row.get("tokens") is not None)
        if value is not None or not is_absent:
            fields[name] = value
    if is_list_of(fields.get("entities"), dict):
        fields["entities"] = [_without_nulls(entity) for entity in fields["entities"]]
    return fields


def _without_nulls(entity: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entity.items() if value is not None}


def write(records: Iterable[Record], path: Path, notes: Counter[str]) -> None:
    """A column's type depends on all of its values, so the table is built in memory."""
    pyarrow = import_pyarrow()
    rows = [record.to_dict() for record in records]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        try:
            columns[name] = pyarrow.array([row.get(name) for row in rows])
        except pyarrow.ArrowException, OverflowError, UnicodeError, TypeError:
            raise GraphnerError(
                f"{path}: Parquet cannot hold the values of {name!r} in one column. Write .jsonl instead."
            ) from None
    with binary_output(path) as stream:
        try:
            pyarrow.parquet.write_table(pyarrow.table(columns), stream, write_page_checksum=True)
        except pyarrow.ArrowNotImplementedError:
            raise GraphnerError(
                f"{path}: Parquet cannot hold a field that is always {{}}. Write .jsonl instead."
            ) from None
