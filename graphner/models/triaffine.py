"""The dual-triaffine span model."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from graphner.config import Config, MhgatConfig, TriaffineConfig
from graphner.manifest.schema import Schema
from graphner.models.base import SpanModel, SpanScores, SpanWeights
from graphner.models.registry import register
from graphner.models.syntax_encoder import SyntaxEncoder
from graphner.nn.band import covering_sums, rows_at
from graphner.nn.basic import listed, mlp
from graphner.nn.biaffine import Biaffine
from graphner.nn.grid_features import CountEmbedding, DistanceEmbedding
from graphner.nn.targets import Targets
from graphner.nn.triaffine import SpanAttention, SpanFusion
from graphner.nn.words import WordEncoder

_DEEPEST_REGION = 4


class TriaffinePredictor(nn.Module):
    """Both triaffine stages and their classifier (Eq. 5-10).

    Shapes: words (words, in_dim), distances (words, k), entity_probability (words, width)
        -> logits (words, k, classes), attention (words, k, width)
    With `starts`, `distances` and the outputs have rows for those first words alone.
    """

    def __init__(self, in_dim: int, classes: int, config: TriaffineConfig, *, dropout: float) -> None:
        super().__init__()
        dim, full_tensor = config.dim, config.full_tensor
        rank = dim if full_tensor else config.rank
        self.predicts_regions = config.region == "predicted"
        self.attention = SpanAttention(in_dim, dim, rank=rank, full_tensor=full_tensor, dropout=dropout)
        self.distance = self.region = self.fusion = None
        if config.second_stage:
            span_dim = dim
            if config.distance:
                self.distance = DistanceEmbedding(config.feature_dim)
                span_dim += config.feature_dim
            if config.region != "none":
                highest = _DEEPEST_REGION if self.predicts_regions else 1
                self.region = CountEmbedding(config.feature_dim, highest=highest)
                span_dim += config.feature_dim
            self.fusion = SpanFusion(
                in_dim, span_dim, dim, rank=rank, full_tensor=full_tensor, dropout=dropout
            )
        self.classifier = nn.Sequential(
            mlp(rank if config.second_stage else dim, dim), nn.Linear(dim, classes)
        )

    def forward(
        self, words: Tensor, distances: Tensor, entity_probability: Tensor, starts: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        spans, attention = self.attention(words, distances, entity_probability.shape[1], starts)
        if self.fusion is not None:
            features = [spans]  # Eq. 8
            if self.distance is not None:
                features.append(self.distance(distances))
            if self.region is not None and self.predicts_regions:
                features.append(
                    self.region(rows_at(covering_sums(entity_probability), starts).gather(1, distances))
                )
            elif self.region is not None:
                features.append(self.region(distances))  # tells only the diagonal from the rest
            spans = self.fusion(words, distances, torch.cat(features, dim=2), starts)
        return self.classifier(spans), attention


@dataclass(kw_only=True)
class TriaffineScores(SpanScores):
    """biaffine_cells (words, width, classes): the logits before the triaffine predictor adds its own"""

    biaffine_cells: Tensor


@register("triaffine")
class DualTriaffine(SpanModel):
    """The biaffine predictor scores every span, and the triaffine one adds its logits (Eq. 14).

    The triaffine predictor reads only the `candidates` likeliest spans at each first word, so its
    cost does not grow with the widest entity. The other spans keep their biaffine score.
    """

    def __init__(self, config: Config, schema: Schema, encoder: WordEncoder) -> None:
        super().__init__(config, schema, encoder)
        settings, classes, dim = config.triaffine, schema.num_classes, self.word_dim
        self.syntax = self.triaffine = None
        if settings.syntax:
            self.syntax = SyntaxEncoder(dim, config.mhgat, schema.syntax, dropout=config.dropout)
            dim = config.mhgat.fusion_dim
        self.biaffine = Biaffine(dim, settings.biaffine_dim, classes, dropout=config.dropout)
        if settings.attention:
            self.triaffine = TriaffinePredictor(dim, classes, settings, dropout=config.dropout)

    @classmethod
    def syntax_settings(cls, config: Config) -> MhgatConfig | None:
        return config.mhgat if config.triaffine.syntax else None

    def forward(self, batch: HeteroData) -> TriaffineScores:
        words, band = self.encode(batch)
        syntax_attention = None
        if self.syntax is not None:
            words, _, syntax_attention = self.syntax(words, batch)
        biaffine_cells = self.biaffine(words, band.width).float()
        cells, span_attention = self._add_triaffine(biaffine_cells, words, band.mask)
        return TriaffineScores(
            band.gather(cells),
            band,
            syntax_attention=syntax_attention,
            span_attention=span_attention,
            biaffine_cells=biaffine_cells,
        )

    def score_cells(self, words: Tensor, is_span: Tensor) -> Tensor:
        return self._add_triaffine(self.biaffine(words, is_span.shape[1]).float(), words, is_span)[0]

    def _add_triaffine(
        self, cells: Tensor, words: Tensor, is_span: Tensor
    ) -> tuple[Tensor, SpanWeights | None]:
        if self.triaffine is None:
            return cells, None
        by_class = cells.detach().transpose(1, 2)
        log_odds = (by_class[:, 1:].logsumexp(1) - by_class[:, 0]).masked_fill(~is_span, -torch.inf)
        width = is_span.shape[1]
        may_start = self._may_start(log_odds)
        # Listing those words would make a GPU wait, so it scores every word and drops the others' logits.
        starts = listed(may_start) if may_start is not None and words.is_cpu else None
        candidates = torch.sym_min(self.config.triaffine.candidates, width)
        distances = rows_at(log_odds, starts).topk(candidates, dim=1).indices
        logits, weights = self.triaffine(words, distances, log_odds.sigmoid(), starts)
        if may_start is not None:
            logits = logits * rows_at(may_start, starts).view(-1, 1, 1)
        first = rows_at(torch.arange(words.shape[0], device=words.device), starts)
        chosen = (first.unsqueeze(1) * width + distances).flatten()
        summed = cells.flatten(0, 1).index_add(0, chosen, logits.float().flatten(0, 1))
        return summed.unflatten(0, is_span.shape), SpanWeights(first, distances, weights)

    def _may_start(self, log_odds: Tensor) -> Tensor | None:
        """In prediction, the words at which the biaffine predictor gives a span a probability worth refining.

        Only its own loss makes that a probability, so without the loss no word is skipped.
        """
        settings = self.config.triaffine
        if self.training or not (settings.skip_below and settings.auxiliary_weight):
            return None
        return log_odds.amax(1).sigmoid() >= settings.skip_below

    def loss(self, scores: TriaffineScores, targets: Targets) -> Tensor:
        """Eq. 15, and the same loss on the biaffine logits alone, which choose spans and regions."""
        loss = targets.loss(scores.logits)
        if self.triaffine is None:
            return loss
        auxiliary = targets.loss(scores.band.gather(scores.biaffine_cells))
        return loss + self.config.triaffine.auxiliary_weight * auxiliary
