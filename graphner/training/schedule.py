"""Which sentences each step of a run reads."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch

from graphner.config import Config
from graphner.data.batching import budget_batches
from graphner.data.records import Record

# A GPU spends a small batch's step on starting kernels, so it takes three times as much at once.
# Fewer steps learn less, which more epochs make up for.
_CPU_BATCH_PIECES, _GPU_BATCH_PIECES = 900, 2_700
_CPU_EPOCHS, _GPU_EPOCHS = 4, 7
_REFRESHER_SHARE = 0.25
# The share of its learning rates at which a model learns more, and forgets little.
_PACE_THAT_KEEPS = 0.3


def with_batch_size(config: Config, device: torch.device) -> Config:
    """Fills in the device's own batch size, unless one was chosen."""
    if config.batch_pieces:
        return config
    if device.type == "cpu":
        return config.updated({"batch_pieces": _CPU_BATCH_PIECES})
    return config.updated({"batch_pieces": _GPU_BATCH_PIECES, "min_epochs": config.min_epochs or _GPU_EPOCHS})


def default_epochs(steps_per_epoch: int, least: int | None = None) -> int:
    """`least` epochs, or more for a small corpus, which would otherwise get too few steps."""
    return max(least or _CPU_EPOCHS, min(math.ceil(500 / steps_per_epoch), 60))


def epochs_between_scores(train: Sequence[Record], dev: Sequence[Record]) -> int:
    """Dev data that is much larger than the training data would otherwise take most of a run's time."""
    trained, scored = (sum(len(record.whole_surface) for record in split) for split in (train, dev))
    return max(scored // max(trained, 1), 1)


def pace_of_continuing(words: int, earlier_words: int) -> float:
    """The share of its learning rates for a model that has learnt from `earlier_words`, if that is known.

    It forgets what it no longer sees, so the less of that the new data can hold, the slower it goes.
    """
    return min(max(words / earlier_words, _PACE_THAT_KEEPS), 1.0) if earlier_words else _PACE_THAT_KEEPS


class Share(NamedTuple):
    """One process's part of a batch, and the weight that makes the mean of the parts' losses the batch's."""

    indices: list[int]
    weight: float


class Schedule:
    """`pieces` and `words` are the sizes of the training sentences.

    A refresher is a run whose model knows all of its labels already.
    """

    def __init__(
        self, pieces: Sequence[int], words: Sequence[int], config: Config, *, is_refresher: bool = False
    ) -> None:
        self.pieces, self.words, self.seed = pieces, words, config.seed
        # A small corpus gets smaller batches, and so more steps for the same work.
        self.budget = min(config.batch_pieces or _CPU_BATCH_PIECES, max(sum(pieces) // 25, 128))
        self.steps_per_epoch = len(self.batches(0))
        epochs = default_epochs(self.steps_per_epoch, config.min_epochs)
        if is_refresher:
            epochs = math.ceil(epochs * _REFRESHER_SHARE)
        self.epochs = config.epochs or epochs
        self.steps = self.epochs * self.steps_per_epoch

    def batches(self, epoch: int) -> list[list[int]]:
        return budget_batches(self.pieces, self.budget, shuffle=random.Random(f"{self.seed}/{epoch}"))

    def share(self, batch: list[int], process: int, processes: int) -> Share:
        """Dividing each batch lets any number of processes take the same steps."""
        own = batch[process::processes]
        if not own:
            return Share(batch[:1], 0.0)  # it must still take part in the step
        return Share(own, processes * self._words(own) / self._words(batch))

    def _words(self, indices: list[int]) -> int:
        return sum(self.words[index] for index in indices)
