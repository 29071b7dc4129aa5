"""Each experiment on few labels runs on a tiny corpus, and its table can be drawn."""

import pytest
from helpers import imported, run_script, sentence

import graphner

ROWS = {
    "distil-gum": "| student |",
    "distil-genia": "| student |",
    "self-train": "| default student |",
    "new-label": "| fully labelled |",
    "more-sentences": "| init on the new |",
    "audit": "| relabelled |",
    "select": "| variety |",
}


@pytest.mark.parametrize("experiment", ROWS)
def test_it_runs_and_scoring_on_dev_needs_no_test_split(encoder, tmp_path, experiment):
    records = [sentence(f"a b {number}", (0, 1, "cell_type"), (1, 2, "RNA")) for number in range(17)]
    graphner.write(records[:15], tmp_path / "train.jsonl")
    graphner.write(records[15:], tmp_path / "dev.jsonl")
    options = ["--text", tmp_path / "train.jsonl", "--sentences", 3, "--score-on", "dev"]
    options += ["--runs", tmp_path / "runs", "--results", tmp_path]
    for setting in (f"encoder={encoder}", "epochs=1", "lstm_dim=8", "min_f1=0", "companion=false"):
        options += ["--set", setting]
    run_script("experiments/few_labels.py", experiment, tmp_path, *options)
    page = f"<!-- few-labels {experiment}.dev -->\n<!-- end -->"
    assert ROWS[experiment] in imported("experiments/report.py").filled(page, tmp_path)
