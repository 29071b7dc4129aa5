"""Scores sentences with an exported graph, in onnxruntime. It imports no torch."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphner.data.records import Sentence
from graphner.decoding.candidates import Envelopes, SpanProbabilities
from graphner.decoding.decision import Decision
from graphner.errors import GraphnerError, first_line
from graphner.text.pieces import PieceTokenizer
from graphner.text.shapes import shape_ids

_BATCH_PIECES = 512


class GraphInputs(NamedTuple):
    """A batch as the graph takes it: what its HeteroData would hold, with two arrays whose lengths are sizes.

    piece_ids, window_lengths, piece_to_word: as in `nn.words.Pieces`
    shape_ids, sentence, ptr:                 as in `models.base.Words`
    window_steps, sentence_steps:             as long as the longest window, and as the longest sentence
    is_span:                                  (words, width) the cells that end inside their sentence
    """

    piece_ids: Any
    window_lengths: Any
    piece_to_word: Any
    shape_ids: Any
    sentence: Any
    ptr: Any
    window_steps: Any
    sentence_steps: Any
    is_span: Any
    min_probability: Any


def graph_inputs(
    sentences: Sequence[Sentence], tokenizer: PieceTokenizer, max_width: int, min_probability: float
) -> GraphInputs:
    layout = tokenizer.layout(*[sentence.tokens for sentence in sentences])
    shapes = [shape for sentence in sentences for shape in shape_ids(sentence.tokens, sentence.glued)]
    lengths = [len(sentence.tokens) for sentence in sentences]
    ptr = np.cumsum([0, *lengths], dtype=np.int64)
    sentence = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
    words_left = ptr[sentence + 1] - np.arange(len(sentence))
    return GraphInputs(
        piece_ids=np.array(layout.ids, np.int64),
        window_lengths=np.array(layout.window_lengths, np.int64),
        piece_to_word=np.array([layout.pooled, layout.words], np.int64),
        shape_ids=np.array(shapes, np.int64),
        sentence=sentence,
        ptr=ptr,
        window_steps=np.arange(max(layout.window_lengths), dtype=np.int64),
        sentence_steps=np.arange(max(lengths), dtype=np.int64),
        is_span=np.arange(min(max(lengths), max_width)) < words_left[:, None],
        min_probability=np.array(min_probability, np.float32),
    )


def usable_cores() -> int:
    """As for torch, OMP_NUM_THREADS sets another number."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxScorer:
    """Each batch runs on one thread, and `threads` batches run side by side."""

    def __init__(self, graph: bytes, tokenizer: PieceTokenizer, max_width: int, precision: str) -> None:
        self.graph, self.tokenizer, self.max_width, self.precision = graph, tokenizer, max_width, precision
        self.batch_pieces = _BATCH_PIECES
        self.threads = usable_cores()
        self.session = _session(graph)
        # A model that does not read an input, such as the word shapes, has none of that name.
        self._input_names = [each.name for each in self.session.get_inputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxScorer, (self.graph, self.tokenizer, self.max_width, self.precision)

    def prepared(self, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        return sentences

    def score(self, batches: Sequence[Sequence[Sentence]], decision: Decision) -> Iterable[SpanProbabilities]:
        score_batch = partial(self.likely, min_probability=decision.min_probability)
        if self.threads == 1 or len(batches) < 2:
            return map(score_batch, batches)
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(score_batch, batches))

    def likely(self, sentences: Sequence[Sentence], min_probability: float) -> SpanProbabilities:
        inputs = graph_inputs(sentences, self.tokenizer, self.max_width, min_probability)
        cells, classes, *inside = self.session.run(
            None, {name: getattr(inputs, name) for name in self._input_names}
        )
        envelopes = Envelopes(np.stack(_places(inside[0], inputs), axis=1), inside[1]) if inside else None
        return SpanProbabilities(*_places(cells, inputs), np.ones(len(cells)), classes, envelopes)

    def stored_network(self) -> bytes:
        return self.graph


def _places(cells: np.ndarray, inputs: GraphInputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sentence, start and end of each cell of the band."""
    first, distance = np.divmod(cells, inputs.is_span.shape[1])
    sentence = inputs.sentence[first]
    start = first - inputs.ptr[sentence]
    return sentence, start, start + distance + 1


def _session(graph: bytes) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise GraphnerError("an exported model needs onnxruntime. Run: pip install onnxruntime") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    options.enable_mem_pattern = False  # it would keep a plan for each shape of batch
    try:
        # That fused operator takes five times as long as the two that it would replace.
        return onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
    except Exception as error:  # its errors share no base class
        raise GraphnerError(
            f"onnxruntime {onnxruntime.__version__} cannot run this graph. Upgrade it. ({first_line(error)})"
        ) from None
