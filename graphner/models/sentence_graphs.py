"""Turns sentences into the graphs and batches that a model reads."""

from collections.abc import Iterator, Sequence

import torch
from torch.utils.data import Dataset
from torch_geometric.data import HeteroData
from torch_geometric.loader import DataLoader

from graphner.config import MhgatConfig
from graphner.data.records import Sentence
from graphner.graphs.spans import FIRST_WORD, LAST_WORD
from graphner.graphs.tensors import long_tensor
from graphner.graphs.transforms import AddSpans
from graphner.manifest.schema import Schema
from graphner.models.syntax_graphs import SyntaxGraphs
from graphner.nn.band import Band
from graphner.parsing.model_parser import ModelParser
from graphner.text.pieces import PieceTokenizer
from graphner.text.shapes import shape_ids

PIECE_OF_WORD = ("piece", "of", "word")


class SentenceGraphs:
    """`syntax` has the settings of the edges between words, if the model reads those."""

    def __init__(self, tokenizer: PieceTokenizer, schema: Schema, syntax: MhgatConfig | None) -> None:
        self.tokenizer = tokenizer
        self.max_width = schema.max_width
        self.add_spans = AddSpans(schema.max_width)
        self.syntax = SyntaxGraphs(schema.syntax, syntax) if syntax else None
        self.parser = ModelParser(schema.syntax) if syntax and syntax.uses_syntax else None

    def parsed(self, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        """With the parses that the model needs, if it needs any."""
        return self.parser(sentences) if self.parser else sentences

    def __call__(self, sentence: Sentence) -> HeteroData:
        """The graph of a sentence that has at least one token. Its entities are not read."""
        graph = self.syntax(sentence) if self.syntax else HeteroData()
        shapes = long_tensor(shape_ids(sentence.tokens, sentence.glued))
        graph["word"].update({"num_nodes": len(sentence.tokens), "shape_id": shapes})
        layout = self.tokenizer.layout(sentence.tokens)
        lengths = layout.window_lengths
        graph["piece"].update({"num_nodes": len(layout.ids), "input_id": long_tensor(layout.ids)})
        graph["window"].update({"num_nodes": len(lengths), "length": long_tensor(lengths)})
        graph[PIECE_OF_WORD].edge_index = long_tensor([layout.pooled, layout.words])
        return graph

    def batches(
        self, graphs: Sequence[HeteroData] | Dataset[HeteroData], groups: Sequence[Sequence[int]]
    ) -> Iterator[HeteroData]:
        """One batch for each group of indices."""
        # Without a generator of its own, the loader would draw a number from the caller's.
        loader = DataLoader(graphs, batch_sampler=groups, generator=torch.Generator())
        return map(self._finish, loader)

    def batch(self, graphs: Sequence[HeteroData]) -> HeteroData:
        return next(self.batches(graphs, [range(len(graphs))]))

    def _finish(self, batch: HeteroData) -> HeteroData:
        """Adds spans and hops, which cost far less for a whole batch than for each sentence.

        The sizes that kernels need are worked out here too, so that a GPU never has to report one back.
        """
        batch.longest_sentence = int(batch["word"].ptr.diff().max())
        batch.longest_window = int(batch["window"].length.max())
        batch.widest_span = min(batch.longest_sentence, self.max_width)
        # `forward` works in place, where calling a transform would first copy the batch.
        batch = self.add_spans.forward(batch)
        return self.syntax.finish(batch) if self.syntax else batch


def band_of(batch: HeteroData) -> Band:
    first, last = batch[FIRST_WORD].edge_index[1], batch[LAST_WORD].edge_index[1]
    return Band(first, last, batch["word"].num_nodes, batch.widest_span)
