"""One training step, in one process or in several."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import HeteroData

from graphner.errors import GraphnerError
from graphner.inference.processes import Processes
from graphner.models.base import SpanModel
from graphner.models.ensemble import Ensemble
from graphner.models.sentence_graphs import PIECE_OF_WORD
from graphner.nn import hardware
from graphner.nn.targets import Targets
from graphner.training.labelled_graphs import take_targets
from graphner.training.optimizer import Optimizer


class Noise(NamedTuple):
    """Hides a share of the words' pieces behind the piece `hidden_id`."""

    share: float
    hidden_id: int

    def add_to(self, batch: HeteroData) -> None:
        ids, of_words = batch["piece"].input_id, batch[PIECE_OF_WORD].edge_index[0]
        is_hidden = torch.rand(of_words.shape, device=ids.device) < self.share
        noisy = ids[of_words].masked_fill(is_hidden, self.hidden_id)
        batch["piece"].input_id = ids.index_copy(0, of_words, noisy)


class _Losses(nn.Module):
    """Data parallelism follows a module's output, so the losses must be computed inside one."""

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.ensemble = ensemble

    def forward(self, batch: HeteroData, targets: Targets) -> Tensor:
        return torch.stack([_loss(member, batch, targets) for member in self.ensemble.members])


def _loss(member: SpanModel, batch: HeteroData, targets: Targets) -> Tensor:
    loss = member.loss(member(batch), targets)
    if member.fragments is None or targets.fragments is None:
        return loss
    words = batch["word"].pop("vectors", None)
    if words is None:
        raise GraphnerError(
            f"the {member.config.model} model never calls encode, so it cannot find discontinuous entities. "
            "Set discontinuous=false."
        )
    logits = member.fragments(words, targets.fragments.graph)
    return loss + targets.fragments.loss(logits) / targets.band.words


class TrainingStep:
    """It reads no value back from its device, so a GPU never waits for it."""

    def __init__(
        self, optimizer: Optimizer, processes: Processes, precision: str, noise: Noise | None = None
    ) -> None:
        self.optimizer, self.processes, self.precision, self.noise = optimizer, processes, precision, noise
        self.losses: nn.Module = _Losses(optimizer.ensemble)
        if processes.count > 1:
            table = optimizer.embeddings.table
            table.requires_grad_(False)  # its gradient is shared in compact form instead
            self.losses = DistributedDataParallel(self.losses, static_graph=True, broadcast_buffers=False)
            table.requires_grad_(True)
            optimizer.embeddings.read_table()

    def __call__(self, batch: HeteroData, number: int, weight: float = 1.0) -> Tensor:
        """Takes step `number`, from 0, on a labelled batch, and returns each member's loss times `weight`."""
        ensemble, embeddings = self.optimizer.ensemble, self.optimizer.embeddings
        config, schema = ensemble.main.config, ensemble.main.schema
        # Seeding each step leaves no random state for a checkpoint to keep.
        torch.manual_seed(hash((config.seed, number)) + self.processes.index)
        targets = take_targets(batch, schema, smoothing=config.smoothing)
        if self.noise:
            self.noise.add_to(batch)
        with hardware.autocast(ensemble.device, self.precision):
            losses = self.losses(batch, targets) * weight
        losses.sum().backward()
        embeddings.take_gradient()
        self.processes.mean(embeddings.gradient)
        self.optimizer.step(number)
        return losses.detach()
