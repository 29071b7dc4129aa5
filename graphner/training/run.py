"""What every run goes through, from claiming its folder to loading the model that it has made."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphner.config import Config
from graphner.console import say
from graphner.corpus import protect
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.inference.loading import load
from graphner.inference.processes import Processes
from graphner.inference.recognizer import Recognizer
from graphner.inference.torch_scorer import TorchScorer
from graphner.models.registry import with_model_settings
from graphner.nn import hardware
from graphner.training.checkpoint import HOLDOUT_VERSION, Checkpoint, RunRecord
from graphner.training.encoder_choice import choose_encoder
from graphner.training.loop import Trainer
from graphner.training.new_model import NewModel
from graphner.training.run_folder import claimed, discard_run
from graphner.training.schedule import with_batch_size

_OVERLAP_MEANINGS = {
    "flat": "no two entities overlap",
    "nested": "entities may lie inside one another, but not cross",
    "any": "entities may nest and cross",
}


@contextmanager
def running(out: Path, device: str, *, resume: bool, overwrite: bool) -> Iterator[Run]:
    processes = Processes(device)
    place = hardware.choose_device(processes.device)
    hardware.limit_kernel_caches()
    with (
        processes.only_first_reports(),
        hardware.own_random_state(place),
        claimed(out, processes, resume=resume, overwrite=overwrite),
    ):
        yield Run(out, processes, resume=resume)
        processes.wait()  # all have read the model before the lock is freed


class Run:
    """`earlier` is what the run was started with, if this resumes it."""

    def __init__(self, out: Path, processes: Processes, *, resume: bool) -> None:
        self.out, self.processes, self.checkpoint = out, processes, Checkpoint(out)
        self.device = hardware.choose_device(processes.device)
        self.earlier = self.checkpoint.recorded_run() if resume and self.checkpoint.started else None
        self.holdout_version = self.earlier.holdout_version if self.earlier else HOLDOUT_VERSION
        self._log_file: Path | None = None

    def chosen_config(
        self, start: Config, config: Config | str | Path | None, overrides: Mapping[str, Any]
    ) -> Config:
        chosen = start = self.earlier.config if self.earlier else start
        if isinstance(config, Config):
            # Only what it changes, so that a resumed run keeps the values that its start worked out.
            defaults = Config().flat().items()
            chosen = start.updated(dict(pair for pair in config.flat().items() if pair not in defaults))
        elif config is not None:
            chosen = start.updated({"model": overrides.get("model", start.model)}).updated_from(config)
        chosen = with_model_settings(chosen.updated(overrides))
        chosen.check()
        return chosen

    def completed(self, config: Config, records: Sequence[Record]) -> Config:
        """Fills in the settings that follow from the corpus and the device."""
        if config.encoder is None:
            config = config.updated({"encoder": choose_encoder(records, config.encoder_size)})
            say(f"The encoder is {config.encoder}. --encoder names another.")
        if Path(str(config.encoder)).is_dir():
            protect(self.out, model=config.encoder)
        return with_batch_size(config, self.device)

    def checked_record(self, config: Config, data: str, teachers: str | None) -> RunRecord:
        companion = self.earlier.companion if self.earlier else config.for_companion()
        record = RunRecord(config, companion, data, self.holdout_version, teachers)
        if not self.processes.agree(record):
            raise GraphnerError("the processes were given different data or settings.")
        if self.earlier:
            self.earlier.check_continued_by(record)
        return record

    def scorer(self, model: NewModel) -> TorchScorer:
        precision = hardware.choose_precision(model.manifest.config.precision, self.device)
        return TorchScorer(model.ensemble.to(self.device), model.tokenizer, precision)

    @contextmanager
    def started(self, record: RunRecord) -> Iterator[None]:
        """Replaces the folder's earlier run. One that fails with nothing to resume leaves nothing behind."""
        if self.processes.is_first:
            if self.earlier is None:
                self.checkpoint.clear()
            self.checkpoint.record_run(record)
        self.processes.wait()
        if not self.processes.agree(self.checkpoint.started):
            raise GraphnerError(
                f"every process must see the same folder at {self.out}. Put it on a shared disk."
            )
        try:
            yield
        except BaseException as error:
            if self.processes.is_first and (
                isinstance(error, _LearntNothing) or not self.checkpoint.has_work
            ):
                discard_run(self.out, self._log_file)
            raise

    def train(self, trainer: Trainer) -> None:
        try:
            trainer.run()
        finally:
            self._log_file = trainer.log.path if trainer.log else None
        if self.processes.gather_all(trainer.best_f1)[0] < 0:
            raise _LearntNothing(
                "the model learnt nothing: it finds next to no entity, even in its training data, so it was "
                "not saved. If you raised lr or encoder_lr, lower it. Otherwise train for more epochs."
            )

    def result(self) -> Recognizer:
        """Call it once the trainer is gone, whose optimiser state is three times the model."""
        gc.collect()
        recognizer = load(self.out, device=str(self.device))
        overlap = recognizer.decision.overlap
        say(f"The model's overlap is {overlap}: {_OVERLAP_MEANINGS[overlap]}.")
        return recognizer


class _LearntNothing(GraphnerError):
    pass


def with_flags(settings: Mapping[str, Any] | None, **flags: Any) -> dict[str, Any]:
    """The settings, and over them the named arguments that were given."""
    return {**(settings or {}), **{name: value for name, value in flags.items() if value is not None}}
