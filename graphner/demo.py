"""The bundled sample, and a model that is trained on it."""

import tempfile
from pathlib import Path

import graphner
from graphner.data.records import Record

SAMPLE = Path(__file__).parent / "sample"
_EPOCHS = 10


def train_on_sample(
    *, model: str | None = None, out: Path | None = None, device: str = "auto"
) -> graphner.Recognizer:
    """Without `out`, the model is not kept on disk."""
    with tempfile.TemporaryDirectory() as scratch:
        return graphner.train(
            SAMPLE / "train.jsonl", out=out or scratch, model=model, epochs=_EPOCHS, device=device
        )


def unseen_sentences() -> list[Record]:
    """The part of the sample that is kept out of training."""
    return graphner.read(SAMPLE / "test.jsonl")
