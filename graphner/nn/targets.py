"""What is known of each span of a batch, and the loss that follows from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from graphner.nn.band import Band, neighbour_sums
from graphner.nn.fragments import FragmentTargets


class Gaps(NamedTuple):
    """What the gold of a batch leaves open.

    marked:      (spans,) the class that the gold gives each span, which is 0 for most
    possible:    (spans, classes) the classes that a span may have in truth, its marked one among them
    is_complete: (words,) whether the gold of the word's sentence has every label
    is_covered:  (words,) whether it has every label that no teacher speaks for
    """

    marked: Tensor
    possible: Tensor
    is_complete: Tensor
    is_covered: Tensor


@dataclass(frozen=True)
class Targets:
    """A model's loss gets these, and its `forward` never does.

    probabilities: (spans, classes) what each span should be predicted as
    entities:      (entities,) the spans that the gold marks
    gaps:          None if the gold has every label in every sentence
    taught:        (spans,) a teacher's probability that each span is an entity, if there is a teacher
    fragments:     what lies inside the entities' envelopes, if the model finds discontinuous entities
    """

    probabilities: Tensor
    entities: Tensor
    band: Band
    gaps: Gaps | None = None
    taught: Tensor | None = None
    fragments: FragmentTargets | None = None

    def loss(self, logits: Tensor) -> Tensor:
        """Cross-entropy, summed over spans and divided by words, so that a wider band does not shrink it.

        Where a span may have several classes, it is their summed probability that counts.

        Shapes: logits (spans, classes) -> ()
        """
        # Classes go first: torch's CPU softmax is several times slower over a short last axis.
        log_probabilities = logits.float().T.contiguous().log_softmax(0)
        if self.gaps is not None:
            of_possible = log_probabilities.masked_fill(~self.gaps.possible.T, -torch.inf)
            summed = of_possible.logsumexp(0, keepdim=True)
            log_probabilities = log_probabilities.scatter(0, self.gaps.marked.unsqueeze(0), summed)
        return -(log_probabilities * self.probabilities.T).sum() / self.band.words

    def boundaries(self) -> tuple[Tensor, Tensor | None]:
        """The probabilities that an entity starts and ends at each word, and which of them are known.

        Shapes: (words, 2), and the same or None for all
        """
        ends = torch.stack([self.band.first, self.band.last], 1)
        marked = self.probabilities.new_zeros(self.band.words, 2).scatter(0, ends[self.entities], 1.0)
        probabilities = marked
        if self.taught is not None:
            probabilities = marked.scatter_add(0, ends, self.taught.unsqueeze(1).expand(-1, 2)).clamp(max=1)
        if self.gaps is None:
            return probabilities, None
        return probabilities, marked.bool() | self.gaps.is_covered.unsqueeze(1)

    @property
    def has_known_parent(self) -> Tensor | None:
        """(entities,), or None for all. Where a label is missing, an entity's parent may have it."""
        if self.gaps is None:
            return None
        return self.gaps.is_complete[self.band.first[self.entities]]

    def with_teacher(self, spans: Tensor, classes: Tensor, probabilities: Tensor) -> Targets:
        """A teacher's probabilities divide what the gold leaves to class 0. No class of them is 0.

        Shapes: spans, classes, probabilities (taught,)
        """
        taught = torch.zeros_like(self.probabilities).index_put((spans, classes), probabilities)
        of_entity = taught.sum(1)
        mixed = self.probabilities + self.probabilities[:, :1] * taught
        mixed[:, 0] *= (1 - of_entity).clamp(min=0)
        return replace(self, probabilities=mixed, taught=of_entity)


def gold_targets(
    entities: Tensor, classes: Tensor, band: Band, *, num_classes: int, smoothing: float
) -> Targets:
    """Every span that is not one of `entities` is known to be none.

    Boundary smoothing: each entity gives `smoothing / 4` to each span that is one word off. The share of a
    neighbour that does not exist stays with the entity, and class 0 takes what is left.

    Shapes: entities, classes (entities,)
    """
    probabilities = one_hot(class_of_spans(entities, classes, band), num_classes).float()
    received = band.gather(neighbour_sums(band.scatter(probabilities)[..., 1:]))
    neighbours = band.gather(neighbour_sums(band.mask.unsqueeze(2).float()))
    probabilities[:, 1:] += smoothing / 4 * (received - neighbours * probabilities[:, 1:])
    probabilities[:, 0] = (1 - probabilities[:, 1:].sum(1)).clamp(min=0)
    return Targets(probabilities, entities, band)


def class_of_spans(entities: Tensor, classes: Tensor, band: Band) -> Tensor:
    """Shapes: entities, classes (entities,) -> (spans,)"""
    return band.first.new_zeros(band.first.shape).index_copy(0, entities, classes)
