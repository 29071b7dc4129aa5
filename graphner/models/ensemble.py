"""The models that are trained, stored and run together."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from graphner.decoding.candidates import NARROWEST_ENVELOPE
from graphner.errors import GraphnerError
from graphner.manifest.contents import Manifest
from graphner.models.base import SpanModel
from graphner.models.registry import model_class
from graphner.nn.basic import listed
from graphner.nn.fragments import envelope_graph
from graphner.nn.words import PieceEncoder, PieceTable, WordEncoder

# Whatever the threshold, because an envelope costs the square of its width. A less likely one is read whole.
_LEAST_FOR_AN_ENVELOPE = 0.02


class Ensemble(nn.Module):
    """The main model and, if there is one, its companion. `Decision.mix` mixes their probabilities.

    The companion is a small second model that reads the encoder's embedding table and none of its layers.
    It goes by the words themselves more than an encoder does, so the two make different mistakes.
    """

    def __init__(self, manifest: Manifest, transformer: PreTrainedModel) -> None:
        super().__init__()
        config, schema = manifest.config, manifest.schema
        encoder: WordEncoder
        if config.encoder_layers == 0:
            encoder = PieceTable(transformer, borrowed=False, dropout=config.dropout)
        else:
            encoder = PieceEncoder(transformer)
        self.main = model_class(config.model)(config, schema, encoder)
        self.members: list[SpanModel] = [self.main]
        if manifest.companion:
            table = PieceTable(transformer, borrowed=True, dropout=manifest.companion.dropout)
            self.companion = model_class(manifest.companion.model)(manifest.companion, schema, table)
            self.members.append(self.companion)

    @property
    def transformer(self) -> PreTrainedModel:
        return self.main.encoder.transformer

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def members_in_use(self, companion_share: float) -> list[SpanModel]:
        return self.members if companion_share else [self.main]

    def stored_parameters(self) -> dict[str, nn.Parameter]:
        return {_stored_name(name): parameter for name, parameter in self.named_parameters()}

    def weights(self) -> dict[str, Tensor]:
        """By the names that they are stored under. A tensor that several layers share is listed once."""
        tensors = self.state_dict(keep_vars=True)
        first_names: dict[int, str] = {}
        for name in sorted(tensors):
            first_names.setdefault(id(tensors[name]), name)
        return {_stored_name(name): tensors[name].detach() for name in first_names.values()}

    def load_weights(self, stored: Mapping[str, Tensor]) -> None:
        own = self.weights()
        shared = {_stored_name(name) for name in self.state_dict()}
        for name in sorted(stored.keys() - shared):
            raise GraphnerError(f"the weights have {name}, and the model has no such tensor")
        for name, tensor in own.items():
            if name not in stored:
                raise GraphnerError(f"the model has {name}, and the weights do not")
            if stored[name].shape != tensor.shape:
                raise GraphnerError(
                    f"{name} is {list(stored[name].shape)} in the weights "
                    f"and {list(tensor.shape)} in the model"
                )
            tensor.copy_(stored[name])


def class_probabilities(logits: Tensor) -> Tensor:
    """(spans, classes) -> (classes, spans), because torch's CPU softmax is slow on a short last axis."""
    return logits.float().T.contiguous().softmax(0)


def likely_spans(probabilities: list[Tensor], min_probability: float | Tensor) -> tuple[Tensor, Tensor]:
    """The spans to which any member gives `min_probability` of being an entity, and their entity classes.

    Shapes: (classes, spans) for each member -> (likely,), (likely, members, classes - 1)
    """
    spans = _is_likely(probabilities, min_probability).nonzero().squeeze(1)
    return spans, torch.stack([member[1:].index_select(1, spans).T for member in probabilities], dim=1)


def likely_envelopes(
    probabilities: list[Tensor], distances: Tensor, max_envelope: int, min_probability: float | Tensor
) -> Tensor:
    """The spans that are worth looking into for fragments. There is always one.

    Shapes: (classes, spans) for each member, distances (spans,) from first word to last -> (envelopes,)
    """
    is_likely = _is_likely(probabilities, min_probability) & _is_likely(probabilities, _LEAST_FOR_AN_ENVELOPE)
    return listed(is_likely & (distances >= NARROWEST_ENVELOPE - 1) & (distances < max_envelope))


def pair_probabilities(
    members: Sequence[SpanModel], words: Sequence[Tensor], first: Tensor, last: Tensor
) -> Tensor:
    """Shapes: words (words, dim) for each member, first, last (envelopes,) -> (pairs, 2, members)"""
    graph = envelope_graph(first, last, members[0].schema.max_envelope)
    heads = [member.fragments for member in members if member.fragments is not None]
    return torch.stack([head(own, graph) for head, own in zip(heads, words, strict=True)], dim=2).sigmoid()


def _is_likely(probabilities: list[Tensor], min_probability: float | Tensor) -> Tensor:
    return torch.stack([member[0] for member in probabilities]).amin(0) <= 1 - min_probability


def _stored_name(name: str) -> str:
    return name.removeprefix("main.")
