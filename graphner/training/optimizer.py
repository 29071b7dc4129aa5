"""AdamW over an ensemble, with warm-up, linear decay and clipping."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from graphner.models.ensemble import Ensemble
from graphner.training.corpus_rows import CorpusRows

Moments = dict[str, dict[str, Tensor]]


def default_encoder_lr(hidden_size: int, layers: int) -> float:
    """Large encoders need small steps: 3e-4 for MiniLM-L6, 7.5e-5 for a base size, 2.8e-5 for a large one."""
    return min(3e-4 * (384 * 6) / (hidden_size * max(layers, 1)), 4e-4)


def learning_rate_factor(step: int, steps: int, warmup: float) -> float:
    """Rises to 1 over the share `warmup` of all steps, and falls towards 0 at the end. Steps count from 0."""
    warmup_steps = max(round(warmup * steps), 1)
    return min((step + 1) / warmup_steps, (steps - step) / max(steps - warmup_steps, 1))


class Optimizer:
    """`piece_ids` are the rows of the embedding table to train. `parameters` has what is stepped, by name.

    `pace` multiplies every learning rate.
    """

    def __init__(self, ensemble: Ensemble, piece_ids: Tensor, steps: int, *, pace: float = 1.0) -> None:
        self.ensemble, self.config, self.steps, self.pace = ensemble, ensemble.main.config, steps, pace
        padding = torch.tensor([getattr(ensemble.main.encoder, "pad_id", 0)])
        self.embeddings = CorpusRows(
            ensemble.transformer.get_input_embeddings(), torch.cat([padding, piece_ids])
        )
        self.parameters = {name: self._stepped(each) for name, each in ensemble.stored_parameters().items()}
        self._of_members = [list(map(self._stepped, member.parameters())) for member in ensemble.members]
        self.adamw = torch.optim.AdamW(self._groups(), fused=ensemble.device.type in ("cpu", "cuda"))

    def _stepped(self, parameter: nn.Parameter) -> nn.Parameter:
        return self.embeddings.rows if parameter is self.embeddings.table else parameter

    def _peak_rates(self) -> dict[Tensor, float]:
        """Each member has its own rate. The pretrained encoder has another, and its table a share of that."""
        config, architecture = self.config, self.ensemble.transformer.config
        encoder_lr = config.encoder_lr
        if encoder_lr is None:
            encoder_lr = default_encoder_lr(architecture.hidden_size, architecture.num_hidden_layers)
        rates: dict[Tensor, float] = {}
        for member in self.ensemble.members:
            rates.update(dict.fromkeys(member.parameters(), member.config.lr))
        rates.update(dict.fromkeys(self.ensemble.main.encoder.parameters(), encoder_lr))
        rates[self.embeddings.rows] = encoder_lr * config.embedding_lr_factor
        return rates

    def _groups(self) -> list[dict[str, Any]]:
        rates, groups = self._peak_rates(), defaultdict(list)
        for parameter in self.parameters.values():
            decay = self.config.weight_decay if parameter.dim() > 1 else 0.0
            groups[rates[parameter], decay].append(parameter)
        return [
            {"params": each, "peak_lr": lr, "weight_decay": decay} for (lr, decay), each in groups.items()
        ]

    def step(self, number: int) -> None:
        """Applies the gradients and clears them. The embeddings' must have been taken from their table."""
        factor = self.pace * learning_rate_factor(number, self.steps, self.config.warmup)
        for group in self.adamw.param_groups:
            group["lr"] = group["peak_lr"] * factor
        for parameters in self._of_members:  # apart, so that one member's gradient never scales another's
            nn.utils.clip_grad_norm_(parameters, self.config.clip)
        self.adamw.step()
        self.adamw.zero_grad(set_to_none=False)
        self.embeddings.write_table()

    def moments(self) -> Moments:
        """The state of each parameter that has one."""
        state = self.adamw.state
        return {name: state[parameter] for name, parameter in self.parameters.items() if parameter in state}

    def restore(self, weights: Mapping[str, Tensor], moments: Moments) -> None:
        self.ensemble.load_weights(weights)
        self.embeddings.read_table()
        for name, state in moments.items():
            parameter = self.parameters[name]
            self.adamw.state[parameter] = {key: value.to(parameter.device) for key, value in state.items()}
