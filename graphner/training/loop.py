"""The training loop: epochs, selection on dev data, logs and checkpoints."""

import math
import random
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from rich.progress import MofNCompleteColumn, Progress
from torch.utils.tensorboard import SummaryWriter
from torch_geometric.data import HeteroData

from graphner.batching import budget_batches
from graphner.console import console, say
from graphner.errors import GraphnerError
from graphner.recognizer import Recognizer
from graphner.records import Record
from graphner.training.checkpoint import Checkpoint
from graphner.training.optimizer import Stepper
from graphner.training.thresholds import tune_thresholds

_LOG_EVERY = 20


def default_epochs(steps_per_epoch: int) -> int:
    """Four epochs, or more for a small corpus, which would otherwise get too few steps."""
    return min(max(4, math.ceil(500 / steps_per_epoch)), 60)


class Trainer:
    def __init__(
        self,
        recognizer: Recognizer,
        graphs: Sequence[HeteroData],
        dev: Sequence[Record],
        out: Path,
        device: torch.device,
    ) -> None:
        self.recognizer, self.graphs, self.dev, self.out = recognizer, graphs, dev, out
        self.config = recognizer.model.config
        self.checkpoint = Checkpoint(out)
        # A small corpus gets smaller batches, and so more steps for the same work.
        pieces = sum(graph["piece"].num_nodes for graph in graphs)
        self.budget = min(self.config.batch_pieces, max(pieces // 25, 128))
        self.steps_per_epoch = len(self._batches(0))
        self.epochs = self.config.epochs or default_epochs(self.steps_per_epoch)
        self.stepper = Stepper(recognizer.model, device, self.epochs * self.steps_per_epoch)
        recognizer.precision = self.stepper.precision
        self.step = 0
        self.best_f1 = -1.0
        self._saved_at = time.monotonic()

    def _batches(self, epoch: int) -> list[list[int]]:
        return budget_batches(self.graphs, self.budget, shuffle=random.Random(f"{self.config.seed}/{epoch}"))

    def run(self) -> None:
        if self.checkpoint.has_state:
            self._restore()
            say(f"Resuming after step {self.step} of {self.stepper.total_steps}.")
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with (
            SummaryWriter(str(self.out / "logs"), purge_step=self.step + 1) as log,
            Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            bar = progress.add_task("Training", total=self.stepper.total_steps, completed=self.step)
            while self.step < self.stepper.total_steps:
                epoch, done = divmod(self.step, self.steps_per_epoch)
                losses = []
                for batch in self.recognizer.featurizer.batches(self.graphs, self._batches(epoch)[done:]):
                    if self._checkpoint_due():
                        self._save_checkpoint()
                    losses.append(self.stepper(batch, self.step))
                    self.step += 1
                    progress.advance(bar)
                    if self.step % _LOG_EVERY == 0:
                        log.add_scalar("train/loss", self._mean(losses[-_LOG_EVERY:]), self.step)
                self._end_epoch(epoch + 1, self._mean(losses), log)

    def _mean(self, losses: list[torch.Tensor]) -> float:
        loss = torch.stack(losses).mean().item()
        if not math.isfinite(loss):
            raise GraphnerError(f"training diverged by step {self.step}. Lower encoder_lr or lr.")
        return loss

    def _end_epoch(self, epoch: int, loss: float, log: SummaryWriter) -> None:
        summary = f"Epoch {epoch}/{self.epochs}: loss {loss:.4f}"
        log.add_scalar("train/epoch_loss", loss, self.step)
        f1 = 0.0
        if self.dev:
            scores = tune_thresholds(self.recognizer, self.dev)
            for name in ("precision", "recall", "f1"):
                log.add_scalar(f"dev/{name}", scores[name], self.step)
            f1 = scores["f1"]
            summary += f", dev F1 {100 * f1:.2f} at threshold {self.recognizer.thresholds.score}"
        if f1 >= self.best_f1:
            self.best_f1 = f1
            self.recognizer.save(self.out)
            summary += ", saved"
        self._save_checkpoint()
        log.flush()
        say(summary)

    def _checkpoint_due(self) -> bool:
        return time.monotonic() - self._saved_at >= 60 * self.config.checkpoint_minutes

    def _save_checkpoint(self) -> None:
        weights, moments = self.stepper.model.state_dict(), self.stepper.optimizer.state_dict()
        self.checkpoint.save(
            {"step": self.step, "best_f1": self.best_f1, "model": weights, "optimizer": moments}
        )
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        state = self.checkpoint.load()
        self.stepper.model.load_state_dict(state["model"])
        self.stepper.optimizer.load_state_dict(state["optimizer"])
        self.step, self.best_f1 = state["step"], state["best_f1"]
