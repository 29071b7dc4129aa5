"""Brings the models and the unfinished runs that earlier releases stored up to today's format.

The values here are those that the earlier code had built in. They must never follow today's defaults.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphner.config.parsing import dotted
from graphner.data.gold import gold_spans
from graphner.data.holdout import Split, split_by_groups
from graphner.data.records import Record

# Each format's new settings, with the values that make a model or a run what it was without them.
_NEW_IN_FORMAT_2 = {
    "encoder_size": "small",
    "join_pieces": 0,
    "companion": False,
    "embedding_lr_factor": 1,
    "agreement": 0,
    "triaffine.syntax": False,
}
_NEW_IN_FORMAT_4 = {
    "keep_parses": True,
    "min_records": 1,
    "normalize": False,
    "affixes": "either",
    "min_f1": 0.01,
    "min_epochs": None,
    "overlap": None,
    "triaffine.skip_below": 0,
    "mhgat.hierarchy_dim": 32,
    "mhgat.boundary_filter": None,
}
# Without "discontinuous", which a model's schema overrules, and a run must keep off.
_NEW_IN_FORMAT_5 = {"fragment_dim": 96}
_NORMALIZER_BEFORE_FORMAT_4 = {"steps": [], "hyphenation": {}, "casing": {"spellings": []}}
_COMPANION_BEFORE_FORMAT_4 = {
    "model": "triaffine",
    "encoder": None,
    "parser": None,
    "benepar": None,
    "companion": False,
    "encoder_layers": 0,
    "lstm_dim": 128,
    "lr": 2.5e-3,
    "triaffine.dim": 64,
    "triaffine.rank": 64,
    "triaffine.full_tensor": False,
    "triaffine.biaffine_dim": 96,
    "triaffine.candidates": 4,
    "triaffine.feature_dim": 20,
    "triaffine.auxiliary_weight": 0.3,
    "triaffine.syntax": False,
    "triaffine.attention": True,
    "triaffine.second_stage": True,
    "triaffine.distance": True,
    "triaffine.region": "predicted",
}


def upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    version = manifest["format_version"]
    if version < 2:
        manifest = _manifest_1_to_2(manifest)
    if version < 4:
        manifest = _manifest_3_to_4(manifest)
    if version < 5:
        manifest = _manifest_4_to_5(manifest)
    return manifest


def _manifest_1_to_2(manifest: dict[str, Any]) -> dict[str, Any]:
    thresholds = manifest["thresholds"]
    decision = {"threshold": thresholds["score"], "boundary": thresholds["boundary"]}
    decision |= {"companion": 0.0, "agreement": 0.0, "slope": 1.0, "intercept": 0.0}
    return manifest | {"decision": decision, "joined": {}}


def _manifest_3_to_4(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 3 is format 2 with `flat` in its schema."""
    schema = manifest["schema"]
    if schema["crossing"]:
        overlap = "any"
    elif schema.get("flat"):
        overlap = "flat"
    else:
        overlap = "nested"
    added = {"decision": manifest["decision"] | {"overlap": overlap}, "dev_scores": None, "export": None}
    rules = schema["segmenter"]["rules"] | {"known_words": [], "normalizer": _NORMALIZER_BEFORE_FORMAT_4}
    added["schema"] = schema | {"segmenter": schema["segmenter"] | {"rules": rules}}
    return manifest | _configs_in_format_4(manifest["config"]) | added | {"checksums": {}}


def _configs_in_format_4(config: Mapping[str, Any]) -> dict[str, Any]:
    settings = _NEW_IN_FORMAT_2 | _NEW_IN_FORMAT_4 | dict(dotted(config))
    companion = settings | _COMPANION_BEFORE_FORMAT_4 if settings["companion"] else None
    return {"config": settings, "companion": companion}


def _manifest_4_to_5(manifest: dict[str, Any]) -> dict[str, Any]:
    added = {
        "decision": manifest["decision"] | {"nesting": None, "discontinuous": None},
        "schema": manifest["schema"] | {"max_envelope": 0},
        "trained_words": 0,
    }
    return manifest | _configs_in_format_5(manifest, discontinuous=None) | added


def _configs_in_format_5(fields: Mapping[str, Any], *, discontinuous: bool | None) -> dict[str, Any]:
    added = _NEW_IN_FORMAT_5 | {"discontinuous": discontinuous}
    return {name: fields[name] and fields[name] | added for name in ("config", "companion")}


def upgraded_run(run: dict[str, Any]) -> dict[str, Any]:
    """`run` is checkpoint/run.json, which has had a version since format 4."""
    if "format_version" not in run:
        run = run | _configs_in_format_4(run["config"]) | {"holdout_version": 1, "format_version": 4}
    if run["format_version"] < 5:
        run = run | _configs_in_format_5(run, discontinuous=False)
    return run


def first_hold_out(records: Sequence[Record], share: float, seed: int) -> Split:
    """The split of a run whose `holdout_version` is 1. It took scattered records, and parted copies."""
    by_id = [(index,) if record.doc_id is None else record.doc_id for index, record in enumerate(records)]
    label_sets: list[set[Hashable]] = [set(gold_spans(record).values()) for record in records]
    return split_by_groups(records, [by_id, range(len(records))], label_sets, share, seed)


def earlier_readings(splits: Sequence[Sequence[Record]]) -> Iterator[list[list[Record]]]:
    """The records as a run from before format 4 may have fingerprinted them.

    Most readers then dropped a record's other fields, and Prodigy's kept only `meta`.
    """
    for kept in ((), ("meta",)):
        yield [[_with_only(record, kept) for record in records] for records in splits]


def _with_only(record: Record, fields: Sequence[str]) -> Record:
    return replace(record, extra={name: record.extra[name] for name in fields if name in record.extra})


def upgraded_checkpoint(state: dict[str, Any], shapes: Mapping[str, Any], table_rows: Any) -> dict[str, Any]:
    """`state` is checkpoint/state.pt.

    `shapes` has the shape of each parameter that the optimiser steps, by name. For the embedding table, those
    are only the rows `table_rows`.
    """
    if "moments" not in state:
        state = state | {"moments": _moments_of_format_1(state, shapes, table_rows)}
    # Before format 4, a giant word was read whole and could use more rows. The table's moments then restart.
    moments = {name: each for name, each in state["moments"].items() if each["exp_avg"].shape == shapes[name]}
    return state | {"moments": moments}


def _moments_of_format_1(state: dict[str, Any], shapes: Mapping[str, Any], table_rows: Any) -> dict[str, Any]:
    """It numbered the parameters, the encoder's first and matrices first, and stepped the whole table."""
    names = sorted(shapes, key=lambda name: (not name.startswith("encoder."), len(shapes[name]) < 2))
    moments = {names[number]: each for number, each in state["optimizer"]["state"].items()}
    for name, each in moments.items():
        if each["exp_avg"].shape != shapes[name]:
            each["exp_avg"] = each["exp_avg"][table_rows]
            each["exp_avg_sq"] = each["exp_avg_sq"][table_rows]
    return moments
