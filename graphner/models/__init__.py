"""The models. Each takes a config and scores the span nodes of a batch of sentence graphs."""

from graphner.models.base import SpanModel, SpanScores
from graphner.models.mhgat import Mhgat
from graphner.models.triaffine import DualTriaffine

MODELS: dict[str, type[SpanModel]] = {"triaffine": DualTriaffine, "mhgat": Mhgat}

__all__ = ["MODELS", "DualTriaffine", "Mhgat", "SpanModel", "SpanScores"]
