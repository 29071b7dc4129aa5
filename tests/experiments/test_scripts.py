"""Every experiment script, end to end on a tiny corpus."""

import json
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import ROOT, TINY, imported, run_script, sample, scripted, sentence, untrained

import graphner

DATASETS = ["ace2004", "ace2005", "genia", "germeval2014", "gum", "kbp2017", "resume"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for split, records in (("train", sample()[:16]), ("dev", sample()[16:20]), ("test", sample()[20:40])):
        graphner.write(records, folder / f"tiny/{split}.jsonl")
    return folder


@pytest.fixture
def experiment(data, encoder, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e").symlink_to(encoder)

    def experiment(dataset, *options):
        places = ["--results", tmp_path / "results", "--runs", tmp_path / "runs", "--threads", 1]
        tiny = [
            "--set",
            f"encoder={tmp_path / 'e'}",
            "--set",
            "epochs=1",
            "--set",
            "lstm_dim=8",
            "--set",
            "min_f1=0",
            "--tag",
            "t",
        ]
        run_script(f"experiments/{dataset}.py", data / "tiny", *places, *tiny, "--device", "cpu", *options)
        return capsys.readouterr().out, sorted(tmp_path.glob("results/*/*/*.json"))

    return experiment


@pytest.mark.parametrize("dataset", DATASETS)
def test_a_dataset_script_writes_a_result(experiment, dataset):
    model = "mhgat" if dataset in ("gum", "germeval2014") else "triaffine"
    table, (path,) = experiment(dataset, "--model", model, "--seeds", 3)
    result = json.loads(path.read_text())
    assert (result["seed"], result["config"]["model"], result["hardware"]["threads"]) == (3, model, 1)
    assert result["scores"]["support"] == sum(len(record.entities) for record in sample()[20:40])
    assert f"| {model} | 1 | {100 * result['scores']['f1']:.2f} |" in table


def test_a_half_done_grid_goes_on_and_fills_tables_and_figures(experiment, tmp_path):
    _, (first,) = experiment("genia", "--study", "sweeps", "--variants", "mhgat", "--seeds", 0)
    written = first.stat().st_mtime_ns
    table, paths = experiment("genia", "--study", "sweeps", "--variants", "mhgat", "heads-2", "--seeds", 0)
    assert ([path.name for path in paths], first.stat().st_mtime_ns) == (
        ["heads-2.0.json", first.name],
        written,
    )
    assert "Bootstrap p" in table
    setup, results = f"genia/{first.parent.name}", ["--results", tmp_path / "results"]
    run_script("experiments/figures.py", setup, tmp_path, *results)
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == ["ablations", "heads", "sweeps"]
    kinds = [f"{kind} {setup}:mhgat" for kind in ("scores", "cost", "strata")] + [
        f"comparison {setup} fusions"
    ]
    (tmp_path / "page.md").write_text("".join(f"<!-- {kind} -->\nstale\n<!-- end -->\n" for kind in kinds))
    run_script("experiments/report.py", tmp_path / "page.md", *results)
    page = (tmp_path / "page.md").read_text("utf-8")
    assert (page.count("|---|\n"), page.count("not run"), "stale" in page) == (4, 2, False)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_result_names_the_precision_that_the_run_was_given(experiment, tmp_path, precision):
    _, (path,) = experiment(
        "genia", "--variants", "triaffine", "--seeds", 0, "--set", f"precision={precision}"
    )
    table = imported("experiments/tables.py").cost(
        tmp_path / "results", f"genia/{path.parent.name}:triaffine"
    )
    assert f"| 1 thread, {precision} |" in table


def test_an_ablation_and_its_base_run_without_a_companion(experiment):
    _, paths = experiment("genia", "--variants", "mhgat", "no-gate", "--seeds", 0)
    assert [json.loads(path.read_text())["config"]["companion"] for path in paths] == [False, False]


@pytest.mark.parametrize("score_on", ["test", "dev", "held-out"])
def test_nothing_is_scored_on_what_trained_or_chose_it(data, score_on):
    one_run = imported("experiments/one_run.py")
    splits = one_run._splits(Mock(data=data / "tiny", score_on=score_on, records=None, with_dev=False))
    origins = [record.origin for split in splits for record in split]
    assert all(splits)
    assert len(origins) == len(set(origins))


def test_a_run_with_dev_trains_on_it_and_scores_only_test(data):
    train, dev, test = (graphner.read(data / f"tiny/{split}.jsonl") for split in ("train", "dev", "test"))
    splits = imported("experiments/one_run.py")._splits(Mock(data=data / "tiny", with_dev=True))
    assert splits == (train + dev, [], test)


def test_an_ingredient_of_decoding_can_show_a_loss(encoder):
    """The companion is right on dev data, and wrong on the split that is scored."""
    dev, test = sentence("a b", (0, 1, "X")), sentence("c d", (0, 1, "X"))
    script = {"a b": {(0, 1): [(0.1, 1)]}, "c d": {(0, 1): [(0.9, 0.9)], (1, 2): [(0.1, 1)]}}
    ner = scripted(untrained(encoder, records=[dev]), script)
    f1 = imported("experiments/one_run.py")._f1_by_decoding(ner, [dev] * 9, [test])
    assert (f1["companion"], f1["no-companion"]) == pytest.approx((2 / 3, 1))


def test_every_variant_is_a_valid_and_distinct_config():
    variants = imported("experiments/studies.py").VARIANTS
    configs = {graphner.Config().updated(settings) for settings in variants.values()}
    for config in configs:
        config.check()
    assert len(configs) == len(variants)


def test_the_bootstrap_tells_a_steady_lead_from_luck():
    def runs(right):
        return [{"blocks": {"gold": "9 " * 40, "found": "9 " * 40, "right": right}}]

    bootstrap = imported("experiments/results.py").paired_bootstrap
    assert bootstrap(runs("6 " * 40), runs("5 " * 40)) == 0
    assert bootstrap(runs("5 " * 40), runs("5 " * 40)) == 1
    assert 0.5 < bootstrap(runs("9 1 " * 19 + "9 2"), runs("5 " * 40)) < 1


def test_seed_noise_is_pooled_over_the_variants_that_have_several_seeds():
    groups = [[{"scores": {"f1": f1}} for f1 in group] for group in ((0.5, 0.52, 0.54), (0.1, 0.14), (0.9,))]
    margin = imported("experiments/results.py").seed_margin
    assert margin(groups, 1, 3) == pytest.approx(2 * ((2 * 4 + 8) / 3 * (1 + 1 / 3)) ** 0.5)
    assert margin(groups[2:], 1, 1) is None


@pytest.mark.parametrize(
    ("setup", "shown"),
    [("cpu,lr=1", True), ("cpu,with-dev", True), ("cpu,500", False), ("fast,dev", False), ("cpu,raw", False)],
)
def test_the_papers_figure_stands_only_beside_a_whole_benchmark(tmp_path, setup, shown):
    assert ("80.9" in imported("experiments/tables.py").scores(tmp_path, f"genia/{setup}:triaffine")) == shown


def test_an_ingredient_is_measured_on_the_seeds_that_both_sides_have(tmp_path):
    runs = {"triaffine": (0.5, 0.6, 0.9), "no-smoothing": (0.49, 0.57), "with-syntax": (0.48,)}
    (tmp_path / "d/c").mkdir(parents=True)
    for variant, by_seed in runs.items():
        for seed, f1 in enumerate(by_seed):
            result = {
                "seed": seed,
                "scores": {"f1": f1},
                "f1_by_decoding": {"agreement": 0.7, "no-agreement": 0.71},
            }
            (tmp_path / f"d/c/{variant}.{seed}.json").write_text(json.dumps(result))
    names = ["no-smoothing", "with-syntax", "no-agreement", "no-word-shapes"]
    table = imported("experiments/tables.py").ingredients(tmp_path, *(f"d/c:{name}" for name in names))
    assert table.splitlines()[2:] == [
        "| Smoothing | Dual triaffine | c | 2 | 55.00 ± 7.07 | 53.00 ± 5.66 | 2.00 ± 1.41 |",
        "| Syntax | Dual triaffine | c | 1 | 48.00 | 50.00 | -2.00 |",
        "| Agreement | Dual triaffine | c | 3 | 70.00 ± 0.00 | 71.00 ± 0.00 | -1.00 ± 0.00 |",
        "| Word shapes | Dual triaffine | c |  | not run |  |  |",
    ]


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("experiments/*.md")]), ids=lambda page: page.name
)
def test_the_tables_in_the_docs_are_those_of_the_result_files(page):
    assert imported("experiments/report.py").filled(page.read_text("utf-8")) == page.read_text("utf-8")


@pytest.mark.english
def test_the_benchmark(data, exported, model_folder, tmp_path):
    models = [f"tiny={model_folder(name)}" for name in TINY if name in ("triaffine", "mhgat")]
    options = ["--fast", model_folder(), "--passes", 1, "--threads", 1, "--device", "cpu", "--no-commands"]
    options += ["--export", "int8", "--exports", tmp_path / "exports", "--quality", "--requests", 40]
    for name in ("tiny", "fast"):
        shutil.copytree(exported("int8"), tmp_path / "exports" / name / "int8")
    run_script("experiments/benchmark.py", data, *models, *options, "--out", tmp_path / "speed/cpu.json")
    sections = json.loads((tmp_path / "speed/cpu.json").read_text())["sections"]
    races = ["predict tiny", "one call", "lengths", "spancat", "files", "train"]
    assert sorted(sections) == sorted([*races, "exports", "server"])
    assert all(rate > 0 for name in races for rate in sections[name].values())
    assert (sections["server"]["failed"], sections["exports"]["fast"]["records_that_differ"]) == (0, 0)
    blank = "".join(f"<!-- speed {name} -->\n<!-- end -->\n" for name in sections)
    page = imported("experiments/report.py").filled(blank, tmp_path)
    assert page.count("|---|\n") == len(sections)


def test_the_race_against_a_model_without_discontinuous_entities(data, model_folder, tmp_path):
    options = ["--continuous", model_folder(), "--passes", 1, "--threads", 1, "--device", "cpu", "--export"]
    out = tmp_path / "speed/cpu.json"
    run_script("experiments/benchmark.py", data, f"tiny={model_folder()}", *options, "--out", out)
    page = imported("experiments/report.py").filled("<!-- speed discontinuous -->\n<!-- end -->", tmp_path)
    assert re.search(r"\| discontinuous=false \| [\d,]+ \| 1.00 \|\n\| with discontinuous entities", page)


@pytest.mark.skipif(sys.platform == "win32", reason="no getrusage")
def test_a_command_is_measured_apart_from_its_parent():
    measure = imported("experiments/benchmark.py").commands.measure
    small, large = (measure("-c", f"b'x' * {size}", threads=1)["gigabytes"] for size in (1, 200_000_000))
    assert (small, large - small) == pytest.approx((0.01, 0.2), abs=0.02)


def test_the_treebank_check(capsys):
    run_script("experiments/check_gum_graphs.py", Path(graphner.__file__).parent / "sample/test.jsonl")
    assert capsys.readouterr().out.startswith("30 sentences agree")
