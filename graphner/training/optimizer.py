"""One optimisation step: AdamW with two learning rates, warm-up, linear decay and clipping."""

from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from graphner import hardware
from graphner.models import SpanModel


def default_encoder_lr(hidden_size: int, layers: int) -> float:
    """Large encoders need small steps: 3e-4 for MiniLM-L6, 7.5e-5 for a base size, 2.8e-5 for a large one."""
    return min(3e-4 * (384 * 6) / (hidden_size * layers), 4e-4)


class Stepper:
    def __init__(self, model: SpanModel, device: torch.device, total_steps: int) -> None:
        config = model.config
        self.model = model.to(device)
        self.device = device
        self.total_steps = total_steps
        self.precision = hardware.choose_precision(config.precision, device)
        # Accelerate fixes device and precision once for the whole process, so a run sets its own.
        self.accelerator = Accelerator(device_placement=False, mixed_precision="no")
        optimizer = torch.optim.AdamW(self._groups(), fused=True)
        self.network, self.optimizer = self.accelerator.prepare(self.model, optimizer)
        if device.type == "cpu":
            self._reuse_embedding_gradient()

    def _groups(self) -> list[dict[str, Any]]:
        config, encoder = self.model.config, self.model.encoder
        shape = encoder.transformer.config
        encoder_lr = config.encoder_lr
        if encoder_lr is None:
            encoder_lr = default_encoder_lr(shape.hidden_size, shape.num_hidden_layers)
        pretrained = set(encoder.parameters())
        return [
            {
                "params": [
                    parameter
                    for parameter in self.model.parameters()
                    if (parameter in pretrained) == in_encoder and (parameter.dim() > 1) == decays
                ],
                "peak_lr": encoder_lr if in_encoder else config.lr,
                "weight_decay": config.weight_decay * decays,
            }
            for in_encoder in (True, False)
            for decays in (True, False)
        ]

    def _reuse_embedding_gradient(self) -> None:
        """Adds the few rows that a batch touches into one buffer, instead of making a new table each step."""
        table = self.model.encoder.transformer.get_input_embeddings()
        if isinstance(table, nn.Embedding):
            table.sparse = True
            table.weight.grad = torch.zeros_like(table.weight)

    def __call__(self, batch: HeteroData, step: int) -> Tensor:
        """Takes step number `step`, from 0, and returns its loss."""
        config = self.model.config
        # Seeding each step leaves no random state for a checkpoint to keep.
        torch.manual_seed(hash((config.seed, step)))
        warmup = max(round(config.warmup * self.total_steps), 1)
        factor = min((step + 1) / warmup, (self.total_steps - step) / max(self.total_steps - warmup, 1))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * factor
        if not self.network.training:
            self.network.train()
        batch = batch.to(self.device)
        with hardware.autocast(self.device, self.precision):
            loss = self.model.loss(self.network(batch), batch)
        self.accelerator.backward(loss)
        self.accelerator.clip_grad_norm_(self.model.parameters(), config.clip)
        self.optimizer.step()
        self.optimizer.zero_grad(set_to_none=False)
        return loss.detach()
