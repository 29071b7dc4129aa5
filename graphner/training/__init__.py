"""Training, for every model alike."""

from graphner.training.run import train

__all__ = ["train"]
