"""An unfinished run of any released format must resume. stored/checkpoints/ has each one's run.json."""

import json
from dataclasses import replace

import pytest
import torch
from helpers import ROOT, sample

import graphner
from graphner.manifest.migration import first_hold_out, upgraded_run


def as_in_format_1(state, model, ids):
    """Format 1 kept AdamW's own state: four groups, and the whole embedding table."""
    named = dict(model.named_parameters())
    groups = [
        {"params": [p for name, p in named.items() if (name.startswith("encoder."), p.dim() > 1) == kind]}
        for kind in ((True, True), (True, False), (False, True), (False, False))
    ]
    optimizer = torch.optim.AdamW(groups)
    for name, moments in state.pop("moments").items():
        optimizer.state[named[name]] = moments
    table = model.encoder.transformer.get_input_embeddings().weight
    for key in ("exp_avg", "exp_avg_sq"):
        optimizer.state[table][key] = torch.zeros_like(table).index_copy(0, ids, optimizer.state[table][key])
    return state | {"optimizer": optimizer.state_dict()}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_run_resumes_with_its_own_hold_out_and_optimiser_state(train_tiny, encoder, tmp_path, version):
    """Today's code makes the first epoch twice. One copy is then laid out as the earlier release had it."""
    records = [replace(each, doc_id=None) for each in sample()[:30]]
    stored = json.loads((ROOT / f"tests/stored/checkpoints/format{version}.json").read_text())
    stored["config"]["encoder"] = str(encoder)
    settings = upgraded_run(stored)["config"] | {"min_f1": 0}
    train, dev = first_hold_out(records, 0.1, seed=0)
    for name in ("new", "old"):
        ner = train_tiny(train, tmp_path / name, dev, settings=settings)

    (tmp_path / "old/checkpoint/run.json").write_text(json.dumps(stored))
    if version == 1:
        ids = torch.cat([torch.tensor([0]), *(ner.scorer.graphs(each)["piece"].input_id for each in train)])
        state = torch.load(tmp_path / "old/checkpoint/state.pt", weights_only=True)
        torch.save(as_in_format_1(state, ner.model, ids.unique()), tmp_path / "old/checkpoint/state.pt")
    with_other_fields = [replace(each, extra={"id": 7}) for each in records]  # as most readers now keep them
    for epochs in (2, 3):  # the second time, its record is in today's format
        train_tiny(train, tmp_path / "new", dev, epochs=epochs, resume=True)
        train_tiny(
            with_other_fields if version == 3 else records, tmp_path / "old", epochs=epochs, resume=True
        )
    states = [
        torch.load(tmp_path / name / "checkpoint/state.pt", weights_only=True) for name in ("new", "old")
    ]
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize(("version", "discontinuous"), [(4, False), (5, None)])
def test_a_run_with_a_versioned_record_resumes_with_its_settings(
    train_tiny, encoder, tmp_path, version, discontinuous
):
    """One from before discontinuous entities were learnt goes on without them."""
    stored = json.loads((ROOT / f"tests/stored/checkpoints/format{version}.json").read_text())
    stored["config"]["encoder"] = str(encoder)
    train_tiny(sample()[:30], tmp_path, settings=upgraded_run(stored)["config"])
    (tmp_path / "checkpoint/run.json").write_text(json.dumps(stored))
    graphner.train(sample()[:30], out=tmp_path, epochs=2, resume=True, device="cpu")
    config = json.loads((tmp_path / "checkpoint/run.json").read_text())["config"]
    assert (config["epochs"], config["triaffine.rank"], config["discontinuous"]) == (2, 10, discontinuous)
