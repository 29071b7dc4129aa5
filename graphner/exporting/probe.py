"""Runs made-up sentences through the trained model, so that its graph can be held against it."""

import random
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from graphner.data.records import Sentence
from graphner.decoding.candidates import SpanProbabilities
from graphner.decoding.decision import Decision
from graphner.errors import GraphnerError, first_line
from graphner.inference.onnx_scorer import OnnxScorer
from graphner.inference.torch_scorer import TorchScorer
from graphner.text.pieces import PieceTokenizer

# The words in each sentence of each batch. The longest needs several of the encoder's windows.
_BATCHES = ([9, 14, 40], [1], [2], [1, 1, 3], [5], [31, 32, 33], [64, 7], [25] * 12, [300])
# The most by which a log-probability may be off, on average over a batch.
_TOLERANCES = {"fp32": 0.005, "int8": 0.5}
# Real text may give somewhat larger inputs than these sentences do.
_HEADROOM = 1.25


class Probe:
    """`expected` has the probabilities of every span, and `lstm_limits` a bound for each BiLSTM's inputs."""

    def __init__(self, scorer: TorchScorer, decision: Decision) -> None:
        self.batches = _made_up_batches(scorer.tokenizer)
        self.lstm_limits: dict[nn.Module, float] = {}
        lstms = [member.lstm for member in scorer.ensemble.members if member.lstm is not None]
        hooks = [lstm.register_forward_pre_hook(self._note_inputs) for lstm in lstms]
        self.expected = [scorer.likely(scorer.batch(batch), decision, 0.0) for batch in self.batches]
        for hook in hooks:
            hook.remove()

    def _note_inputs(self, lstm: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        limit = _HEADROOM * inputs[0].abs().max().item()
        self.lstm_limits[lstm] = max(limit, self.lstm_limits.get(lstm, 0.0))

    def check(self, exported: OnnxScorer) -> None:
        for batch, expected in zip(self.batches, self.expected, strict=True):
            where = f"on sentences of {sorted({len(sentence.tokens) for sentence in batch})} words"
            try:
                found = exported.likely(batch, 0.0)
            except Exception as error:  # onnxruntime's errors share no base class
                raise GraphnerError(f"its graph fails {where} ({first_line(error)})") from None
            error_size = _mean_error(found, expected)
            if not error_size <= _TOLERANCES[exported.precision]:
                raise GraphnerError(f"its graph's log-probabilities are off by {error_size:.3f} {where}")


def _mean_error(found: SpanProbabilities, expected: SpanProbabilities) -> float:
    """In logarithms, because nearly every span has a probability near 0, which any graph would match."""
    if not np.array_equal(found[:3], expected[:3]):
        return np.inf
    errors = [_log_error(found.classes, expected.classes)]
    if found.envelopes and expected.envelopes:
        # A span that is only just likely enough may be looked into on one side alone.
        ours, theirs = found.envelopes.pairs_by_place(), expected.envelopes.pairs_by_place()
        shared = sorted(ours.keys() & theirs.keys())
        errors.append(_log_error(*(np.concatenate([side[at] for at in shared]) for side in (ours, theirs))))
    return float(np.max(errors))


def _log_error(found: np.ndarray, expected: np.ndarray) -> float:
    ours, theirs = (np.log(np.maximum(each, 1e-12)) for each in (found, expected))
    return float(np.abs(ours - theirs).mean())


def _made_up_batches(tokenizer: PieceTokenizer) -> Sequence[Sequence[Sentence]]:
    """Half of the words are any of the vocabulary's, and half are common in the corpus, if any is."""
    rng, backend = random.Random(0), tokenizer.backend
    joined = list(tokenizer.joined)

    def word() -> str:
        pieces = [rng.randrange(backend.get_vocab_size())]
        if joined and rng.random() < 0.5:
            pieces = list(rng.choice(joined))
        spelling = backend.decode(pieces).strip() or "."
        return rng.choice([spelling, spelling, spelling.title(), spelling.upper()])

    return [[Sentence([word() for _ in range(length)]) for length in lengths] for lengths in _BATCHES]
