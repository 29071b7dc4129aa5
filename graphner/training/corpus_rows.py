"""Trains only those rows of the encoder's embedding table that the corpus uses."""

import torch
from torch import Tensor, nn


class CorpusRows:
    """A compact copy of the rows, which stands in for the table in the optimiser.

    The other rows never get a gradient. Stepping them anyway would cost a shallow model most of its time,
    and a multilingual one most of its memory.
    """

    def __init__(self, table: nn.Embedding, ids: Tensor) -> None:
        self.table = table.weight
        self.ids = ids.unique().to(self.table.device)
        self.rows = nn.Parameter(self.table.detach()[self.ids])
        self.gradient = self.rows.grad = torch.zeros_like(self.rows)
        table.sparse = True

    def take_gradient(self) -> None:
        sparse, self.table.grad = self.table.grad, None
        assert sparse is not None
        self.gradient.index_add_(0, torch.searchsorted(self.ids, sparse._indices()[0]), sparse._values())

    def write_table(self) -> None:
        self.table.detach().index_copy_(0, self.ids, self.rows.detach())

    def read_table(self) -> None:
        self.rows.detach().copy_(self.table.detach()[self.ids])
