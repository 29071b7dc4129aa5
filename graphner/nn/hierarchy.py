"""The contrastive loss on parents (MHGAT, Eq. 21)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from graphner.nn.band import Band


class HierarchyHead(nn.Module):
    """Scores a span (i, j) as the child of a span (p, q) that contains it, or of nothing.

    score = (child_first[i] + child_last[j]) . (parent_first[p] + parent_last[q]) / sqrt(dim)

    Shapes: words (words, in_dim) -> (words, 5, dim): those four, and the key for "no parent"
    """

    def __init__(self, in_dim: int, dim: int) -> None:
        super().__init__()
        self.project = nn.Linear(in_dim, 4 * dim)
        self.no_parent = nn.Parameter(torch.zeros(1, 1, dim))

    def forward(self, words: Tensor) -> Tensor:
        roles = self.project(words).unflatten(1, (4, -1)).float()
        return torch.cat([roles, self.no_parent.expand(len(words), 1, -1)], 1)


def hierarchy_loss(roles: Tensor, entities: Tensor, band: Band) -> Tensor:
    """InfoNCE, summed over entities: the smallest containing entity against all other containing spans.

    Shapes: roles (words, 5, dim) from HierarchyHead, entities (entities,) as indices of spans
    """
    first, last = band.first[entities], band.last[entities]
    if not len(first):
        return roles.sum() * 0
    steps = torch.arange(band.width, device=roles.device)
    starts, ends = first.unsqueeze(1) - steps, last.unsqueeze(1) + steps
    widths = ends.unsqueeze(1) - starts.unsqueeze(2)  # (entities, words added left, words added right)
    cells = (starts.clamp(min=0).unsqueeze(2), widths.clamp(max=band.width - 1))
    contains = band.mask[cells] & (starts >= 0).unsqueeze(2) & (widths < band.width)
    contains[:, 0, 0].fill_(False)
    is_entity = torch.zeros_like(band.first, dtype=torch.bool).index_fill(0, entities, True)

    def role(index: int, words: Tensor) -> Tensor:
        return (
            roles[:, index]
            .index_select(0, words.clamp(0, band.words - 1).flatten())
            .unflatten(0, words.shape)
        )

    query = (role(0, first) + role(1, last)) * roles.size(2) ** -0.5
    left = torch.einsum("ed,ewd->ew", query, role(2, starts))
    right = torch.einsum("ed,ewd->ew", query, role(3, ends))
    scores = (left.unsqueeze(2) + right.unsqueeze(1)).masked_fill(~contains, -torch.inf)
    logits = torch.cat([scores.flatten(1), query @ roles[0, 4].unsqueeze(1)], 1)
    # "No parent" stands last, as if it were wider than any entity but narrower than any other span.
    sizes = widths.masked_fill(~(contains & band.scatter(is_entity)[cells]), band.width + 1)
    parent = pad(sizes.flatten(1), (0, 1), value=band.width).argmin(1)
    return cross_entropy(logits.float(), parent, reduction="sum")
