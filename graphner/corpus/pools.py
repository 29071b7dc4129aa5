"""Reads a pool of unlabelled text, which may not fit in memory."""

import os
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from graphner.corpus.inputs import Corpus, as_records
from graphner.corpus.reading import RecordStream, stream
from graphner.data.records import Record

_ITEMS_AT_ONCE = 1_000


def paths_in(corpus: object) -> list[Path]:
    if isinstance(corpus, RecordStream):
        return corpus.paths
    items = corpus if isinstance(corpus, list | tuple | set) else [corpus]
    return [Path(each) for each in items if isinstance(each, str | os.PathLike)]


def unlabelled_records(pool: Corpus, *, lines: bool = False, **options: Any) -> Iterator[Record]:
    """Lazily. Any entities that its files hold are not read. `options` are those of `read`."""
    items = pool if isinstance(pool, list | tuple) else [pool]
    if items and all(isinstance(each, str | os.PathLike) for each in items):
        yield from stream(paths_in(items), lines=lines, entities=False, **options)
    elif isinstance(pool, Iterator):
        for some in batched(pool, _ITEMS_AT_ONCE, strict=False):
            yield from as_records(some, entities=False, **options)
    else:
        yield from as_records(pool, entities=False, **options)
