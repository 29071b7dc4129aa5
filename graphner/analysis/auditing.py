"""Ranks likely annotation errors, by cross-validation over documents."""

import json
import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphner.analysis.audit_page import audit_page
from graphner.analysis.findings import LEAST_PROBABILITY, Finding, SpanBeliefs, findings_of
from graphner.config import Config
from graphner.console import say, say_counts, silenced
from graphner.corpus import Corpus, as_records, protect
from graphner.corpus.label_map import LabelMap, Labels
from graphner.corpus.pools import paths_in
from graphner.data.documents import size
from graphner.data.files import text_output, uncompressed_name
from graphner.data.holdout import groupings
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.inference.probabilities import Beliefs, beliefs_of, pooled_documents
from graphner.inference.recognizer import Recognizer
from graphner.training import train

_PAGES, _LISTS = (".html", ".htm"), (".jsonl", ".json", ".ndjson", "")
# Records with no doc_id are dealt out in runs of neighbours: this many to a fold, or more in a large corpus.
_RUNS_IN_A_FOLD = 3


def audit(
    corpus: Corpus,
    *,
    out: str | Path | None = None,
    folds: int = 3,
    labels: Labels = None,
    config: Config | str | Path = "fast",
    encoder: str | Path | None = None,
    epochs: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    **reading: Any,
) -> list[dict[str, Any]]:
    """The likely errors in the annotation of `corpus`, likeliest first.

    It trains one model for each of `folds` parts of the corpus, on all the other parts. `out` takes the
    findings as JSON Lines or, if it ends in .html, as a page. `reading` has the options of `read`, and the
    other arguments are those of `graphner.train`.
    """
    if not (isinstance(folds, int) and folds >= 2):
        raise GraphnerError(f"folds must be a whole number of at least 2, not {folds!r}.")
    is_page = out is not None and _is_page(Path(out))
    if out is not None:
        protect(Path(out), *paths_in(corpus))
    records = list(LabelMap.of(labels).records(as_records(corpus, **reading)))
    options: dict[str, Any] = {
        "encoder": encoder,
        "epochs": epochs,
        "seed": seed,
        "settings": {"discontinuous": False, **(settings or {})},
        "device": device,
    }
    learn = partial(train, config=config, **options)
    # Opened first, so that a path that cannot be written costs no training.
    with nullcontext() if out is None else text_output(Path(out)) as stream:
        ranked = [
            (index, finding)
            for index, beliefs in cross_validated(records, deal(records, folds, seed), learn)
            for finding in findings_of(records[index], beliefs)
        ]
        ranked.sort(key=lambda pair: (-pair[1].score, pair[0], pair[1].span))
        rows = [_row(index, records[index], finding) for index, finding in ranked]
        if stream and is_page:
            stream.write(audit_page(records, ranked))
        elif stream:
            stream.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    fragmented = sum(bool(entity.fragments) for record in records for entity in record.entities)
    say_counts("audit", {"discontinuous entities were not judged": fragmented})
    return rows


def _is_page(out: Path) -> bool:
    extension = uncompressed_name(out).suffix.lower()
    if extension not in _PAGES + _LISTS:
        raise GraphnerError(f"{out}: audit writes .jsonl or .html files.")
    return extension in _PAGES


def deal(records: Sequence[Record], folds: int, seed: int) -> list[list[int]]:
    """The places of each fold's labelled records. A document stays whole, and copies stay together.

    Too few documents make fewer folds. A corpus that is one document is dealt in runs of neighbours.
    """
    places = [index for index, record in enumerate(records) if record.annotated != ()]
    labelled = [records[index] for index in places]
    for names in groupings(labelled, run_length=len(places) / (folds * _RUNS_IN_A_FOLD)):
        groups: defaultdict[Hashable, list[int]] = defaultdict(list)
        for index, name in zip(places, names, strict=True):
            groups[name].append(index)
        if sum(any(records[index].entities for index in group) for group in groups.values()) >= 2:
            return _balanced(records, list(groups.values()), folds, seed)
    raise GraphnerError(
        "an audit needs at least two different records with entities, since no record is judged by a model "
        "that saw it. If this is one long text, split it into sentences with graphner parse."
    )


def _balanced(records: Sequence[Record], groups: list[list[int]], folds: int, seed: int) -> list[list[int]]:
    """Each group goes to the fold with the fewest entities, and then the fewest words."""
    random.Random(seed).shuffle(groups)
    dealt: list[list[int]] = [[] for _ in range(min(folds, len(groups)))]
    loads = [(0, 0)] * len(dealt)
    for group in groups:
        lightest = loads.index(min(loads))
        entities, words = loads[lightest]
        entities += sum(len(records[index].entities) for index in group)
        loads[lightest] = entities, words + sum(size(records[index]) for index in group)
        dealt[lightest] += group
    return [sorted(fold) for fold in dealt]


def cross_validated(
    records: Sequence[Record], folds: list[list[int]], learn: partial[Recognizer]
) -> Iterator[tuple[int, SpanBeliefs]]:
    """Each record's place, with the calibrated beliefs of the model that was trained without its fold."""
    for number, fold in enumerate(folds, 1):
        others = sorted(index for other in folds if other is not fold for index in other)
        say(f"Fold {number} of {len(folds)}: training on {len(others)} records, to judge {len(fold)}.")
        with TemporaryDirectory() as folder, silenced():
            judge = learn([records[index] for index in others], out=folder)
        documents = pooled_documents(judge, (records[index] for index in fold), LEAST_PROBABILITY)
        beliefs = (beliefs_of(judge, pooled) for document in documents for _, pooled in document)
        yield from zip(fold, (_calibrated(each, judge) for each in beliefs), strict=True)


def _calibrated(beliefs: Beliefs, judge: Recognizer) -> SpanBeliefs:
    return {
        parts[0]: {label: judge.decision.score(each) for label, each in probabilities.items()}
        for parts, probabilities in beliefs.items()
        if len(parts) == 1
    }


def _row(index: int, record: Record, finding: Finding) -> dict[str, Any]:
    row: dict[str, Any] = {"record": index, **dict(zip(record.offset_names, finding.span, strict=True))}
    row |= {"text": record.surface(*finding.span), "kind": finding.kind, "label": finding.label}
    row |= {"suggested": finding.suggested, "score": finding.score}
    if finding.kind == "boundary" and finding.suggested_span:
        for name, offset in zip(record.offset_names, finding.suggested_span, strict=True):
            row[f"suggested_{name}"] = offset
        row["suggested_text"] = record.surface(*finding.suggested_span)
    return row
