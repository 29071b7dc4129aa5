"""The state that `--resume` needs. It lives in DIR/checkpoint and is never read to predict."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from graphner.config import Config
from graphner.data.files import replacing, text_output
from graphner.data.records import Record
from graphner.errors import GraphnerError, first_line
from graphner.manifest.contents import FORMAT_VERSION, stored_config
from graphner.manifest.migration import earlier_readings, upgraded_checkpoint, upgraded_run
from graphner.training.optimizer import Optimizer

HOLDOUT_VERSION = 2
# These may differ between a run and its continuation.
_FREE_SETTINGS = ("epochs", "checkpoint_minutes", "min_f1")


class RunRecord(NamedTuple):
    """What a run was started with.

    `data` is the `fingerprint` of its records, and `teachers` one of the models that it learns from.
    """

    config: Config
    companion: Config | None
    data: str
    holdout_version: int = HOLDOUT_VERSION
    teachers: str | None = None

    def check_continued_by(self, other: RunRecord) -> None:
        if other.teachers != self.teachers:
            raise GraphnerError(
                "cannot resume: the run learns from other models than these, or in another way. Give the "
                "same --init or teachers as at first, with the same --labels, --drop-old-labels or --noise."
            )
        if other.data != self.data:
            raise GraphnerError("cannot resume: the training or dev data differs from the first run's.")
        now = other.config.flat()
        for key, value in self.config.flat().items():
            if now.get(key) != value and key not in _FREE_SETTINGS:
                raise GraphnerError(f"cannot resume: {key} was {value} and is now {now.get(key)}.")


class Progress(NamedTuple):
    """`best_f1` is that of the saved model, and negative until there is one."""

    step: int = 0
    best_f1: float = -1.0


def fingerprint(*splits: Iterable[Record]) -> str:
    digest = hashlib.sha256()
    for records in splits:
        for record in records:
            digest.update(json.dumps(record.to_dict(), default=str).encode())
        digest.update(b"\n")
    return digest.hexdigest()


def fingerprint_in_run(earlier: RunRecord | None, *splits: Sequence[Record]) -> str:
    """A run of an earlier release, which read these records otherwise, keeps its fingerprint."""
    if earlier and earlier.holdout_version < HOLDOUT_VERSION:
        for reading in earlier_readings(splits):
            if fingerprint(*reading) == earlier.data:
                return earlier.data
    return fingerprint(*splits)


class Checkpoint:
    def __init__(self, out: Path) -> None:
        self.folder = out / "checkpoint"
        self._run = self.folder / "run.json"
        self._state = self.folder / "state.pt"

    @property
    def started(self) -> bool:
        return self._run.exists()

    @property
    def has_state(self) -> bool:
        return self._state.exists()

    @property
    def has_work(self) -> bool:
        """Whether resuming would save any."""
        return self.has_state or any(notes.stat().st_size for notes in self.folder.glob("teacher-*"))

    def notes_of_teacher(self, index: int) -> Path:
        return self.folder / f"teacher-{index + 1}.jsonl"

    def clear(self) -> None:
        if self.started:
            shutil.rmtree(self.folder)

    def record_run(self, run: RunRecord) -> None:
        fields = run._asdict() | {
            "format_version": FORMAT_VERSION,
            "config": run.config.flat(),
            "companion": run.companion.flat() if run.companion else None,
        }
        with text_output(self._run) as stream:
            json.dump(fields, stream, indent=2)

    def recorded_run(self) -> RunRecord:
        try:
            run = upgraded_run(json.loads(self._run.read_bytes()))
            companion = stored_config(run["companion"]) if run["companion"] else None
            config = stored_config(run["config"])
            return RunRecord(config, companion, run["data"], run["holdout_version"], run.get("teachers"))
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(self._run, error) from None

    def save(self, optimizer: Optimizer, progress: Progress) -> None:
        for left_by_a_kill in self.folder.glob(".*.partial"):
            left_by_a_kill.unlink()
        state = progress._asdict() | {"model": optimizer.ensemble.weights(), "moments": optimizer.moments()}
        with replacing(self._state) as scratch, scratch.open("wb") as stream:
            try:
                torch.save(state, stream)
            except RuntimeError as error:
                # torch hides a failed write, or a signal during one, behind its failure to close the archive.
                raise (error.__context__ or error) from None

    def restore(self, optimizer: Optimizer) -> Progress:
        shapes = {name: parameter.shape for name, parameter in optimizer.parameters.items()}
        try:
            state: dict[str, Any] = torch.load(self._state, map_location="cpu", weights_only=True)
            state = upgraded_checkpoint(state, shapes, optimizer.embeddings.ids.cpu())
        except Exception as error:  # a damaged archive raises one of many kinds
            raise self._damaged(self._state, error) from None
        try:
            optimizer.restore(state["model"], state["moments"])
        except GraphnerError as error:
            raise GraphnerError(
                f"cannot resume: the model is not the one in {self._state}: {error}."
            ) from None
        return Progress(state["step"], state["best_f1"])

    @staticmethod
    def _damaged(path: Path, error: Exception) -> GraphnerError:
        return GraphnerError(f"{path} is damaged ({first_line(error)}). Start again with --overwrite.")
