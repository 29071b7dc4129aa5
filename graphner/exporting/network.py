"""Traces an ensemble's own layers into an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript import optimizer
from torch import Tensor, nn

from graphner.exporting.operators import RuntimeOperators
from graphner.inference.onnx_scorer import GraphInputs
from graphner.models.base import SpanModel, Words
from graphner.models.ensemble import class_probabilities, likely_envelopes, likely_spans, pair_probabilities
from graphner.nn.words import Pieces

_OPSET = 23  # the first with an Attention operator
_OUTPUTS = ("cells", "classes", "envelopes", "pairs")


class TensorNetwork(nn.Module):
    """Takes the arrays of GraphInputs, and gives the likely spans.

    Shapes: -> cells (spans,) in the flattened (words, width) band, classes (spans, members, label sets)
        and, if it finds fragments, envelopes (envelopes,) as cells, pairs (pairs, 2, members)
    """

    def __init__(self, members: list[SpanModel]) -> None:
        super().__init__()
        self.members: list[SpanModel] = nn.ModuleList(members)  # type: ignore[assignment]
        self.max_envelope = members[0].schema.max_envelope

    def forward(self, inputs: GraphInputs) -> tuple[Tensor, ...]:
        longest_window, longest_sentence = inputs.window_steps.shape[0], inputs.sentence_steps.shape[0]
        pieces = Pieces(
            inputs.piece_ids,
            inputs.window_lengths,
            inputs.piece_to_word,
            longest_window,
            inputs.sentence.shape[0],
        )
        words = Words(pieces, inputs.shape_ids, inputs.sentence, inputs.ptr, longest_sentence)
        with RuntimeOperators():
            vectors = [member.word_vectors(words) for member in self.members]
            cells = [
                member.score_cells(own, inputs.is_span)
                for member, own in zip(self.members, vectors, strict=True)
            ]
        spans = inputs.is_span.flatten().nonzero().squeeze(1)
        probabilities = [class_probabilities(each.flatten(0, 1).index_select(0, spans)) for each in cells]
        likely, classes = likely_spans(probabilities, inputs.min_probability)
        if not self.max_envelope:
            return spans[likely], classes
        first = spans // inputs.is_span.shape[1]
        distances = spans - first * inputs.is_span.shape[1]
        chosen = likely_envelopes(probabilities, distances, self.max_envelope, inputs.min_probability)
        pairs = pair_probabilities(self.members, vectors, first[chosen], (first + distances)[chosen])
        return spans[likely], classes, spans[chosen], pairs


def trace(network: TensorNetwork, example: GraphInputs) -> bytes:
    """The serialised graph. It takes any sizes, whatever those of `example` are."""
    inputs = GraphInputs(*map(torch.from_numpy, example))
    any_size = torch.export.Dim.AUTO
    shapes = GraphInputs(*([any_size] * tensor.dim() for tensor in inputs))
    with torch.no_grad(), _quietly():
        program = torch.onnx.export(
            network.eval(),
            (inputs,),
            dynamic_shapes=(shapes,),
            input_names=GraphInputs._fields,
            output_names=_OUTPUTS if network.max_envelope else _OUTPUTS[:2],
            opset_version=_OPSET,
            dynamo=True,
            optimize=False,  # its fusion of ModernBERT's rotary positions fails on a batch
            verbose=False,
        )
    assert program is not None
    optimizer.optimize(program.model)
    ClearMetadataAndDocStringPass()(program.model)  # each node has a stack trace, with this machine's paths
    return program.model_proto.SerializeToString()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of torch's own internals, and of libraries that are not installed."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
