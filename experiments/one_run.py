"""Trains and scores one variant with one seed, and writes its result file."""

import json
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import machine
import torch

import graphner
from graphner.data.files import text_output
from graphner.data.holdout import hold_out
from graphner.data.records import Record
from graphner.scoring.bootstrap import block_counts
from graphner.training.tuning import ScoredGold, choices_for, tune_decision

_HELD_OUT = 0.125


@dataclass(frozen=True)
class Run:
    data: Path
    score_on: str
    records: int | None
    with_dev: bool
    config: graphner.Config
    folder: Path
    result: Path
    device: str
    threads: int


def _splits(run: Run) -> tuple[list[Record], list[Record], list[Record]]:
    """What trains, what chooses the epoch and the decision, and what is scored. No two are the same."""
    train, dev = (graphner.read(run.data / f"{split}.jsonl") for split in ("train", "dev"))
    if run.with_dev:
        return train + dev, [], graphner.read(run.data / "test.jsonl")
    if run.score_on == "test":
        return train[: run.records], dev, graphner.read(run.data / "test.jsonl")
    train, held = hold_out(train, _HELD_OUT, seed=0)
    chooses, scored = (dev, held) if run.score_on == "held-out" else (held, dev)
    return train[: run.records], chooses, scored


def _blocks(gold: list[Record], predicted: list[Record]) -> dict[str, str]:
    """Counts for runs of neighbouring records, which a bootstrap can resample as it would documents."""
    counts = zip(("gold", "found", "right"), block_counts(gold, predicted), strict=True)
    return {name: " ".join(map(str, blocks)) for name, blocks in counts}


def _f1_by_decoding(
    recognizer: graphner.Recognizer, dev: list[Record], gold: list[Record]
) -> dict[str, float]:
    """F1 with and without each ingredient that acts only in decoding. Each side is tuned on `dev`."""
    manifest = recognizer.manifest
    tuned_on, scored_on = (ScoredGold.of(records, recognizer.scorer, manifest) for records in (dev, gold))
    whole = choices_for(manifest, [recognizer.decision.overlap], train=[])
    sides = {"agreement": whole._replace(agreements=[0.5]), "no-agreement": whole._replace(agreements=[0.0])}
    if manifest.companion:
        sides["companion"] = whole._replace(shares=[share for share in whole.shares if share])
        sides["no-companion"] = whole._replace(shares=[0.0])
    return {name: scored_on.f1(tune_decision(tuned_on, choices)[0]) for name, choices in sides.items()}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return round(value, 5) if isinstance(value, float) else value


def perform(run: Run) -> None:
    torch.set_num_threads(run.threads)
    commit = machine.commit()
    train, dev, gold = _splits(run)
    state = run.folder / "checkpoint/state.pt"
    resumed = state.exists()
    start = time.perf_counter()
    options = {"config": run.config, "device": run.device, "resume": resumed, "overwrite": not resumed}
    recognizer = graphner.train(train, dev or None, out=run.folder, **options)
    seconds, ensemble = time.perf_counter() - start, recognizer.scorer.ensemble
    device = ensemble.device
    cost = {
        "parameters": sum(parameter.numel() for parameter in ensemble.parameters()),
        "epochs": recognizer.manifest.config.epochs,
        "minutes": None if resumed else round(seconds / 60, 1),
        "gigabytes": round(torch.cuda.max_memory_allocated(device) / 1e9, 2)
        if device.type == "cuda"
        else machine.gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss),
    }
    predicted = list(recognizer.annotate(gold))
    result = {
        "commit": commit,
        "seed": run.config.seed,
        "hardware": machine.describe(device, run.config.precision),
        "scored_on": run.score_on,
        "training_records": len(train),
        "config": recognizer.model.config.flat(),
        "decision": recognizer.decision._asdict(),
        "cost": cost,
        "dev_scores": recognizer.manifest.dev_scores,
        "f1_by_decoding": _rounded(_f1_by_decoding(recognizer, dev, gold)) if dev else {},
        "scores": _rounded(graphner.score(gold, predicted, train=train)),
        "blocks": _blocks(gold, predicted),
    }
    with text_output(run.result) as stream:
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in result.items())
        stream.write("{\n" + ",\n".join(lines) + "\n}\n")
    state.unlink()  # three times the model, for each run of a grid
