"""Scores sentences with the PyG model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from graphner.data.records import Sentence
from graphner.decoding.candidates import Envelopes, SpanProbabilities
from graphner.decoding.decision import Decision
from graphner.inference.threads import map_on_cpu_threads, prefetched
from graphner.models.base import SpanScores
from graphner.models.ensemble import (
    Ensemble,
    class_probabilities,
    likely_envelopes,
    likely_spans,
    pair_probabilities,
)
from graphner.models.sentence_graphs import SentenceGraphs
from graphner.nn import hardware
from graphner.text.pieces import PieceTokenizer

CPU_BATCH_PIECES, GPU_BATCH_PIECES = 1_024, 16_384


class TorchScorer:
    """`full_weights` are those to store, if the ensemble's own have been quantised."""

    def __init__(
        self,
        ensemble: Ensemble,
        tokenizer: PieceTokenizer,
        precision: str = "fp32",
        full_weights: Mapping[str, Tensor] | None = None,
    ) -> None:
        main = ensemble.main
        self.ensemble = ensemble
        self.tokenizer = tokenizer
        self.precision = precision
        self.full_weights = full_weights
        self.graphs = SentenceGraphs(tokenizer, main.schema, main.syntax_settings(main.config))
        self.batch_pieces = CPU_BATCH_PIECES if ensemble.device.type == "cpu" else GPU_BATCH_PIECES

    def prepared(self, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        return self.graphs.parsed(sentences)

    def score(self, batches: Sequence[Sequence[Sentence]], decision: Decision) -> Iterable[SpanProbabilities]:
        hardware.limit_kernel_caches()
        device, least = self.ensemble.device, decision.min_probability
        if device.type == "cpu":
            return map_on_cpu_threads(lambda each: self.likely(self.batch(each), decision, least), batches)
        return [
            self.likely(batch, decision, least) for batch in onto_device(map(self.batch, batches), device)
        ]

    def batch(self, sentences: Sequence[Sentence]) -> HeteroData:
        return self.graphs.batch([self.graphs(sentence) for sentence in sentences])

    def member_outputs(self, batch: HeteroData, decision: Decision) -> list[tuple[SpanScores, Tensor | None]]:
        """The scores and word vectors of each member that `decision` uses, for a batch on their device."""
        with torch.no_grad(), hardware.autocast(self.ensemble.device, self.precision):
            members = self.ensemble.members_in_use(decision.companion)
            return [(member(batch), batch["word"].pop("vectors", None)) for member in members]

    def likely(self, batch: HeteroData, decision: Decision, min_probability: float) -> SpanProbabilities:
        scores, words = zip(*self.member_outputs(batch, decision), strict=True)
        main, probabilities = scores[0], [class_probabilities(each.logits) for each in scores]
        spans, classes = likely_spans(probabilities, min_probability)
        places = _places(batch, main.band.first[spans], main.band.last[spans])
        boundary = classes.new_ones(len(spans)) if main.boundary is None else main.boundary[spans]
        # One tensor, so that a GPU makes one copy. A float holds whole numbers up to 16 million exactly.
        rows = torch.cat([places.float(), boundary.unsqueeze(1), classes.flatten(1)], dim=1).cpu().numpy()
        sentences, starts, ends = rows[:, :3].astype(np.int64).T
        found = SpanProbabilities(sentences, starts, ends, rows[:, 3], rows[:, 4:].reshape(classes.shape))
        max_envelope = self.ensemble.main.schema.max_envelope
        if not max_envelope:
            return found
        first, last = main.band.first, main.band.last
        chosen = likely_envelopes(probabilities, last - first, max_envelope, min_probability)
        first, last = first[chosen], last[chosen]
        with torch.no_grad(), hardware.autocast(self.ensemble.device, self.precision):
            pairs = pair_probabilities(self.ensemble.members_in_use(decision.companion), words, first, last)
        places = _places(batch, first, last)
        return found._replace(envelopes=Envelopes(places.cpu().numpy(), pairs.cpu().numpy()))

    def stored_network(self) -> bytes:
        weights = self.full_weights or self.ensemble.weights()
        # On CUDA, an LSTM's weights are views of one buffer, and safetensors takes no views.
        return safetensors.torch.save({name: own_copy(tensor) for name, tensor in weights.items()})


def _places(batch: HeteroData, first: Tensor, last: Tensor) -> Tensor:
    """Each span's sentence, and its start and end in that. Shapes: (spans,) -> (spans, 3)"""
    sentence = batch["word"].batch[first]
    offset = batch["word"].ptr[sentence]
    return torch.stack([sentence, first - offset, last - offset + 1], dim=1)


def own_copy(tensor: Tensor) -> Tensor:
    """The tensor on the CPU, as the only one in its storage."""
    is_whole = tensor.is_contiguous() and tensor.untyped_storage().nbytes() == tensor.nbytes
    return tensor.cpu() if is_whole else tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)


def onto_device(batches: Iterator[HeteroData], device: torch.device) -> Iterator[HeteroData]:
    """On a GPU, the next batch is built while this one runs, and is copied over without a wait."""
    if device.type == "cpu":
        return batches
    is_cuda = device.type == "cuda"

    def ready() -> Iterator[HeteroData]:
        for batch in batches:
            if is_cuda:
                torch.cuda.set_device(device)  # or a new thread would pin its memory on GPU 0
                batch.pin_memory()
            yield batch

    return (batch.to(device, non_blocking=is_cuda) for batch in prefetched(ready()))
