"""A model folder of any released format must keep giving the same answers.

Each file in stored/ has the manifest, tokenizer and tensor shapes of a folder that a release wrote, and
what that release predicted with the weights that `write_folder` makes up. Never regenerate one: when the
format changes, add a file. That of an exported folder also has its graph, without the weights.
"""

import hashlib
import json
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import graphner
from graphner.corpus import from_dict

STORED = sorted((Path(__file__).parents[1] / "stored").glob("*.json"))


def write_folder(folder, stored):
    weights = {
        name: np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.3, shape).astype(np.float32)
        for name, shape in stored["shapes"].items()
    }
    network = folder / ("model.onnx" if "graph" in stored else "model.safetensors")
    if "graph" in stored:
        model = onnx.parser.parse_model(stored["graph"])
        model.graph.initializer.extend(onnx.numpy_helper.from_array(weights[name], name) for name in weights)
        onnx.save(model, network)
    else:
        save_file(weights, network)
    if "checksums" in stored["graphner.json"]:  # the tokenizer's is the stored one
        stored["graphner.json"]["checksums"][network.name] = hashlib.sha256(network.read_bytes()).hexdigest()
    for name in ("graphner.json", "tokenizer.json"):
        (folder / name).write_text(json.dumps(stored[name]))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_released_model_predicts_as_it_did(tmp_path, path):
    stored = json.loads(path.read_text("utf-8"))
    write_folder(tmp_path, stored)
    recognizer = graphner.load(tmp_path, device="cpu", precision="fp32")
    expected = from_dict(stored["prediction"])
    found = recognizer.predict(expected)
    assert [(e.parts, e.label) for e in found] == [(e.parts, e.label) for e in expected.entities] != []
    assert [e.score for e in found] == pytest.approx([e.score for e in expected.entities], abs=1e-3)
