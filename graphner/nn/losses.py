"""Targets and loss for span classes."""

from torch import Tensor
from torch.nn.functional import one_hot

from graphner.nn.band import Band, neighbour_sums


def smoothed_targets(gold: Tensor, band: Band, *, classes: int, smoothing: float) -> Tensor:
    """Boundary smoothing: each entity gives `smoothing / 4` to each span that is one word off.

    The share of a neighbour that does not exist stays with the entity. Class 0 takes what is left.

    Shapes: gold (spans,) -> (spans, classes)
    """
    targets = one_hot(gold.long(), classes).float()
    given = neighbour_sums(band.scatter(targets)[..., 1:])
    neighbours = neighbour_sums(band.mask.unsqueeze(2).float())
    targets[:, 1:] += smoothing / 4 * (band.gather(given) - band.gather(neighbours) * targets[:, 1:])
    targets[:, 0] = (1 - targets[:, 1:].sum(1)).clamp(min=0)
    return targets


def span_loss(logits: Tensor, targets: Tensor, words: int) -> Tensor:
    """Cross-entropy summed over spans, for each word, so that its size does not fall with the band's."""
    # Classes go first: torch's CPU softmax is several times slower over a short last axis.
    return -(logits.float().T.contiguous().log_softmax(0) * targets.T).sum() / words
