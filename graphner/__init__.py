"""Nested named-entity recognition on PyTorch Geometric."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphner.config import Config
from graphner.corpus import read, write
from graphner.data.records import Entity, Sentence, Text
from graphner.errors import GraphnerError
from graphner.scoring.metrics import score

if TYPE_CHECKING:
    from graphner.analysis.auditing import audit
    from graphner.analysis.selecting import select
    from graphner.exporting import export
    from graphner.inference.hub import push
    from graphner.inference.loading import load
    from graphner.inference.recognizer import Recognizer
    from graphner.scoring.bootstrap import compare
    from graphner.serving import serve
    from graphner.training import distill, train

# PyTorch Geometric scripts two classes as it is imported. graphner uses neither, and a user can do nothing.
warnings.filterwarnings("ignore", r"`torch\.jit\.script` is not supported", FutureWarning)

__version__ = "0.5.0"
__all__ = [
    "Config",
    "Entity",
    "GraphnerError",
    "Recognizer",
    "Sentence",
    "Text",
    "audit",
    "compare",
    "distill",
    "export",
    "load",
    "push",
    "read",
    "score",
    "select",
    "serve",
    "train",
    "write",
]

# Imported at first use: torch takes seconds, and reading or scoring a corpus needs none of these.
_LAZY_NAMES = {
    "Recognizer": "inference.recognizer",
    "audit": "analysis.auditing",
    "compare": "scoring.bootstrap",
    "distill": "training",
    "export": "exporting",
    "load": "inference.loading",
    "push": "inference.hub",
    "select": "analysis.selecting",
    "serve": "serving",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'graphner' has no attribute {name!r}")
    return getattr(import_module(f"graphner.{_LAZY_NAMES[name]}"), name)
