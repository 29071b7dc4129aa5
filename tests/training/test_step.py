"""The optimiser, and one whole step."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from helpers import labelled_batch, lesson_batch, sample, untrained

from graphner.inference.processes import Processes
from graphner.training.corpus_rows import CorpusRows
from graphner.training.optimizer import Optimizer, learning_rate_factor
from graphner.training.step import Noise, TrainingStep


def test_the_rate_warms_up_and_then_falls_in_a_line():
    factors = [learning_rate_factor(step, 10, warmup=0.2) for step in range(10)]
    assert factors == [0.5, 1, 1, 7 / 8, 6 / 8, 5 / 8, 4 / 8, 3 / 8, 2 / 8, 1 / 8]


def test_each_part_has_its_own_rate_and_only_matrices_decay(encoder):
    settings = {"lr": 0.01, "encoder_lr": 0.004, "embedding_lr_factor": 0.25, "weight_decay": 0.3}
    optimizer = Optimizer(untrained(encoder, settings).scorer.ensemble, torch.arange(9), steps=10)
    groups = optimizer.adamw.param_groups
    of = {each: (group["peak_lr"], group["weight_decay"]) for group in groups for each in group["params"]}
    expected = {
        "encoder.transformer.embeddings.word_embeddings.weight": (0.001, 0.3),
        "encoder.transformer.embeddings.LayerNorm.weight": (0.004, 0),
        "biaffine.weight": (0.01, 0.3),
        "biaffine.start.0.bias": (0.01, 0),
        "companion.biaffine.weight": (0.0025, 0.3),
    }
    assert {name: of[optimizer.parameters[name]] for name in expected} == expected


def test_each_members_gradient_is_clipped_apart(encoder, monkeypatch):
    ensemble = untrained(encoder, {"clip": 2}).scorer.ensemble
    optimizer, norms = Optimizer(ensemble, torch.arange(9), steps=10), []
    weights = ensemble.main.biaffine.weight, ensemble.companion.biaffine.weight
    for weight, norm in zip(weights, (50, 0.5), strict=True):
        weight.grad = torch.full_like(weight, norm / weight.numel() ** 0.5)
    monkeypatch.setattr(
        optimizer.adamw, "step", lambda: norms.extend(each.grad.norm().item() for each in weights)
    )
    optimizer.step(0)
    assert norms == pytest.approx([2, 0.5], rel=1e-3)


@pytest.mark.parametrize("sparse", [True, False])
def test_the_gradient_of_a_row_that_is_not_listed_goes_to_no_other(sparse):
    table = torch.nn.Embedding(9, 2)
    rows = CorpusRows(table, torch.tensor([1, 5]))
    table.sparse = sparse
    table(torch.tensor([1, 1, 3, 8])).sum().backward()
    rows.take_gradient()
    assert rows.gradient.tolist() == [[2, 2], [0, 0]]


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("bert", {}),
        ("bert", {"model": "mhgat"}),
        ("bert", {"triaffine.syntax": True}),
        ("bert", {"encoder_layers": 0}),
        ("roberta", {}),
        ("modernbert", {}),
    ],
    ids=str,
)
def test_a_whole_step_reads_no_value_back_from_its_device(encoder_of, monkeypatch, architecture, settings):
    """The meta device has shapes and no values, so whatever would make a GPU wait fails on it."""
    ner = untrained(encoder_of(architecture), settings)
    batch = labelled_batch(ner, sample()[:6])
    ensemble = ner.scorer.ensemble.train().to("meta")
    optimizer = Optimizer(ensemble, batch["piece"].input_id, steps=10)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it has none for this device
    losses = TrainingStep(optimizer, Processes("meta"), "fp32")(batch.to("meta"), 0)
    assert (losses.is_meta, losses.shape) == (True, (2,))
    assert {"encoder.transformer.embeddings", "biaffine.start.0", "companion.biaffine.start"} <= {
        ".".join(name.split(".")[:3]) for name in optimizer.moments()
    }


@pytest.mark.parametrize("model", ["triaffine", "mhgat"])
def test_nor_does_a_step_with_a_teacher_unknown_labels_and_noise(encoder, monkeypatch, model):
    ner = untrained(encoder, {"model": model})
    records = [replace(record, annotated=["ORG"]) for record in sample()[:3]]
    batch = lesson_batch(ner, records, ["PLACE"], [{((0, 2),): {"PLACE": 0.5}}] * 3)
    optimizer = Optimizer(ner.scorer.ensemble.train().to("meta"), batch["piece"].input_id, steps=10)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    assert TrainingStep(optimizer, Processes("meta"), "fp32", Noise(0.1, 1))(batch.to("meta"), 0).is_meta


def test_noise_hides_pieces_of_words_and_no_special_one(encoder):
    ner = untrained(encoder)
    batch = labelled_batch(ner, sample()[:2])
    Noise(1, hidden_id=1).add_to(batch)
    ids = batch["piece"].input_id.tolist()
    assert [each for each in ids if each != 1] == [2, 3] * batch["window"].num_nodes
