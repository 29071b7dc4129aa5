"""What every model shares: word vectors in, class logits for each span node out."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn
from torch_geometric.data import HeteroData

from graphner.config import Config, MhgatConfig
from graphner.manifest.schema import Schema
from graphner.models.sentence_graphs import PIECE_OF_WORD, band_of
from graphner.models.syntax_encoder import SyntaxAttention
from graphner.nn.band import Band
from graphner.nn.basic import Dropout
from graphner.nn.fragments import FragmentHead
from graphner.nn.lstm import BiLSTM
from graphner.nn.targets import Targets
from graphner.nn.words import Pieces, WordEncoder
from graphner.text.shapes import SHAPE_BUCKETS


class Words(NamedTuple):
    """A batch's words as plain tensors.

    shape_ids, sentence: (words,) each word's pattern of case and digits, and its sentence
    ptr:                 (sentences + 1,) where each sentence starts
    """

    pieces: Pieces
    shape_ids: Tensor
    sentence: Tensor
    ptr: Tensor
    longest_sentence: int


class SpanWeights(NamedTuple):
    """Attention inside each first word's chosen spans.

    Shapes: first (starts,), distances (starts, k), weights (starts, k, width)
    """

    first: Tensor
    distances: Tensor
    weights: Tensor


@dataclass
class SpanScores:
    """A model's output. A model whose loss needs more returns a subclass.

    logits:   (spans, classes)
    boundary: (spans,) the probability of each span's less likely end, if the model scores ends
    The attention weights are for `graphner.analysis`.
    """

    logits: Tensor
    band: Band
    boundary: Tensor | None = None
    syntax_attention: SyntaxAttention | None = None
    span_attention: SpanWeights | None = None


@dataclass(frozen=True)
class NoSettings:
    pass


class SpanModel(nn.Module):
    """A new model subclasses this, defines `score_cells` and is given a name with `register`.

    One that reads more of the graph than its words overrides `forward`, and one with a loss of its own
    overrides `loss`. `Settings` is a dataclass of its own settings, and `self.settings` holds their values.
    """

    Settings: ClassVar[Any] = NoSettings

    def __init__(self, config: Config, schema: Schema, encoder: WordEncoder) -> None:
        super().__init__()
        self.config = config
        self.schema = schema
        self.settings = config.registered_settings(self.Settings())
        self.encoder = encoder
        self.shapes = nn.Embedding(SHAPE_BUCKETS, encoder.dim) if config.word_shapes else None
        if self.shapes is not None:
            nn.init.zeros_(self.shapes.weight)
        self.embedding_dropout = Dropout(config.embedding_dropout)
        self.lstm = BiLSTM(encoder.dim, config.lstm_dim) if config.lstm_dim else None
        self.word_dim = 2 * config.lstm_dim if config.lstm_dim else encoder.dim
        self.fragments = None
        if schema.max_envelope:
            self.fragments = FragmentHead(self.word_dim, config.fragment_dim, dropout=config.dropout)

    @classmethod
    def syntax_settings(cls, config: Config) -> MhgatConfig | None:
        """The settings of the edges between words, for a model whose graphs need them."""
        return None

    def word_vectors(self, words: Words) -> Tensor:
        """Shapes: Words -> (words, word_dim)"""
        vectors = self.encoder(words.pieces)
        if self.shapes is not None:
            vectors = vectors + self.shapes(words.shape_ids)
        vectors = self.embedding_dropout(vectors)
        if self.lstm is not None:
            vectors = self.lstm(vectors, words.sentence, words.ptr, words.longest_sentence)
        return vectors

    def score_cells(self, words: Tensor, is_span: Tensor) -> Tensor:
        """The class logits of each cell [i, d], which is the span from word i to word i + d.

        `is_span` is false for the cells that run past their sentence, whose logits are never read.

        Shapes: words (words, word_dim), is_span (words, width) -> (words, width, classes)
        """
        raise NotImplementedError

    def encode(self, batch: HeteroData) -> tuple[Tensor, Band]:
        """Unpacks a batch into its word vectors, and the band that its spans lie in.

        The vectors also stay in the batch, so that every model's fragments can be scored after its spans.
        """
        word = batch["word"]
        pieces = Pieces(
            batch["piece"].input_id,
            batch["window"].length,
            batch[PIECE_OF_WORD].edge_index,
            batch.longest_window,
            word.num_nodes,
        )
        words = Words(pieces, word.shape_id, word.batch, word.ptr, batch.longest_sentence)
        word.vectors = self.word_vectors(words)
        return word.vectors, band_of(batch)

    def forward(self, batch: HeteroData) -> SpanScores:
        words, band = self.encode(batch)
        return SpanScores(band.gather(self.score_cells(words, band.mask)), band)

    def loss(self, scores: Any, targets: Targets) -> Tensor:
        """`scores` is what this model's `forward` returned."""
        return targets.loss(scores.logits)
