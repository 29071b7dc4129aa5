"""Markdown tables from result files. A column is a variant of a setup, written "genia/cpu:mhgat"."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev

import yaml
from results import Result, Setup, dig, paired_bootstrap, percentages, seed_margin
from studies import STUDIES

PUBLISHED = yaml.safe_load((Path(__file__).parent / "published.yaml").read_bytes())
NOT_RUN = "not run"
_CORPORA = {"genia": "GENIA", "germeval2014": "GermEval", "gum": "GUM", "resume": "Resume", "craft": "CRAFT"}
_MODELS = {"triaffine": "Dual triaffine", "mhgat": "MHGAT"}
# These need no run of their own: each result has its F1 with them and without them.
_IN_DECODING = ("no-companion", "no-agreement")


def markdown(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Short rows are filled up, and a column that is empty throughout is left out."""
    full = [[*map(str, row), *[""] * (len(headers) - len(row))] for row in rows]
    kept = [column for column in range(len(headers)) if any(row[column] for row in full)]
    head, *body = ("| " + " | ".join(row[column] for column in kept) + " |" for row in [headers, *full])
    return "\n".join([head, "|" + "---|" * len(kept), *body])


def spread(values: Sequence[float], digits: int = 2) -> str:
    return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")


def hardware_label(hardware: dict) -> str:
    """Such as "H100" or "2 threads"."""
    if hardware["device"].startswith("NVIDIA"):
        return hardware["device"].split()[1]
    return "1 thread" if hardware["threads"] == 1 else f"{hardware['threads']} threads"


def _published(setup: Setup, variant: str) -> object:
    return PUBLISHED["f1"].get(setup.dataset, {}).get(variant, "") if setup.is_whole_benchmark else ""


def _columns(root: Path, names: Sequence[str]) -> list[tuple[Setup, str, list[Result]]]:
    pairs = [(Setup(name.partition(":")[0], root), name.partition(":")[2]) for name in names]
    return [(setup, variant, setup.results(variant)) for setup, variant in pairs]


def _encoder(result: Result) -> str:
    layers, names = result["config"]["encoder_layers"], {None: "", 0: ", embeddings only"}
    return result["config"]["encoder"].rpartition("/")[2] + names.get(layers, f", {layers} layers")


def _corpus(setup: Setup) -> str:
    return _CORPORA.get(setup.dataset, setup.dataset)


def _preset(setup: Setup) -> str:
    """Such as "default" or "accurate, epochs=2"."""
    config, *options = setup.name.partition("/")[2].split(",")
    return ", ".join(["default" if config == "cpu" else config, *options])


def _row_name(setup: Setup, variant: str, results: Sequence[Result]) -> list[str]:
    model = _MODELS.get(variant, variant)
    if results and results[0]["decision"]["companion"]:
        model += " with companion"
    return [_corpus(setup), _preset(setup), model]


def scores(root: Path, *names: str) -> str:
    rows = []
    for setup, variant, results in _columns(root, names):
        name, paper = _row_name(setup, variant, results), _published(setup, variant)
        if not results:
            rows.append([*name, *[""] * 4, NOT_RUN, paper])
            continue
        means = [f"{fmean(percentages(results, kind)):.2f}" for kind in ("precision", "recall")]
        rows.append(
            [*name, _encoder(results[0]), len(results), *means, spread(percentages(results, "f1")), paper]
        )
    headers = ("Corpus", "Preset", "Model", "Encoder", "Seeds", "Precision", "Recall", "F1", "Paper's F1")
    return markdown(headers, rows)


def cost(root: Path, *names: str) -> str:
    """Each row is the variant's first seed, from reading the corpus to the last dev score."""
    rows = []
    for setup, variant, results in _columns(root, names):
        name = _row_name(setup, variant, results)
        if not results:
            rows.append([*name, NOT_RUN])
            continue
        used, hardware = results[0]["cost"], results[0]["hardware"]
        millions = f"{used['parameters'] / 1e6:.1f} M"
        on = f"{hardware_label(hardware)}, {hardware['precision']}"
        rows.append([*name, millions, on, used["epochs"], used["minutes"] or "", f"{used['gigabytes']} GB"])
    return markdown(
        ("Corpus", "Preset", "Model", "Parameters", "On", "Epochs", "Minutes", "Peak memory"), rows
    )


def strata(root: Path, *names: str) -> str:
    columns = _columns(root, names)
    first = next((results[0]["scores"] for _, _, results in columns if results), None)
    if first is None:
        return "Not run."
    paths = {
        f"{kind} {name}": (f"by_{kind}", name)
        for kind in ("depth", "length", "label")
        for name in first[f"by_{kind}"]
    }
    paths |= {name: (name,) for name in ("rare", "parent_child", "deep_nested")}
    paper = PUBLISHED["strata"].get(columns[0][0].dataset, {})
    rows = [
        [
            name,
            f"{dig(first, path)['support']:,}",
            *(
                spread(percentages(results, *path, "f1"), 1) if results else NOT_RUN
                for _, _, results in columns
            ),
            paper.get(name, ""),
        ]
        for name, path in paths.items()
    ]
    headers = [f"{_MODELS.get(variant, variant)}, {_preset(setup)}" for setup, variant, _ in columns]
    return markdown(("Stratum", "Support", *headers, "MHGAT paper"), rows)


def trials(root: Path, prefix: str, *settings: str) -> str:
    """Every variant of the setups whose names start with `prefix`, told apart by their `settings`."""
    setups = [Setup(path.relative_to(root).as_posix(), root) for path in sorted(root.glob(f"{prefix}*"))]
    rows = []
    for results in chain.from_iterable(setup.of_each_variant() for setup in setups):
        config = results[0]["config"]
        values = ["" if config[key] is None else config[key] for key in settings]
        f1 = spread(percentages(results, "f1"))
        rows.append([_MODELS[config["model"]], _encoder(results[0]), *values, len(results), f1])
    return markdown(("Model", "Encoder", *(f"`{key}`" for key in settings), "Seeds", "F1"), rows)


def discontinuous(root: Path, *names: str) -> str:
    rows = []
    for setup, variant, results in _columns(root, names):
        name = _row_name(setup, variant, results)
        if not results:
            rows.append([*name, NOT_RUN])
            continue
        own = [spread(percentages(results, "discontinuous", kind)) for kind in ("precision", "recall", "f1")]
        rows.append([*name, spread(percentages(results, "f1")), *own])
    headers = ("Corpus", "Preset", "Model", "F1, all entities", "Precision", "Recall", "F1")
    return markdown(headers, rows)


def reliability(root: Path, name: str) -> str:
    """Of the variant's first seed."""
    ((_, _, results),) = _columns(root, [name])
    tenths = results[0]["scores"]["reliability"].values() if results else ()
    rows = [[f"{row['score']:.2f}", f"{row['precision']:.2f}", f"{row['predicted']:,}"] for row in tenths]
    return markdown(("Mean score", "Share that are right", "Entities"), rows) if rows else "Not run."


def _with_and_without(setup: Setup, base: str, variant: str) -> list[tuple[float, float]]:
    """For each seed that both sides have, the F1 with the variant's ingredient and without it."""
    bases = {result["seed"]: result for result in setup.results(base)}
    if variant in _IN_DECODING:
        measured = [result["f1_by_decoding"] for result in bases.values() if "f1_by_decoding" in result]
        return [(100 * f1[variant.removeprefix("no-")], 100 * f1[variant]) for f1 in measured]
    pairs = []
    for result in setup.results(variant):
        if result["seed"] in bases:
            of_base, of_variant = percentages([bases[result["seed"]], result], "f1")
            pairs.append((of_variant, of_base) if variant.startswith("with-") else (of_base, of_variant))
    return pairs


def ingredients(root: Path, *names: str) -> str:
    """Each SETUP:VARIANT against `triaffine`, or SETUP:BASE:VARIANT against BASE, seed by seed."""
    rows = []
    for name in names:
        setup_name, *bases, variant = name.split(":")
        setup, base = Setup(setup_name, root), bases[0] if bases else "triaffine"
        pairs = _with_and_without(setup, base, variant)
        ingredient = variant.partition("-")[2].replace("-", " ").capitalize()
        row = [ingredient, _MODELS.get(base, base), _preset(setup)]
        if not pairs:
            rows.append([*row, "", NOT_RUN])
            continue
        adds = spread([first - second for first, second in pairs])
        rows.append([*row, len(pairs), *map(spread, zip(*pairs, strict=True)), adds])
    return markdown(("Ingredient", "Model", "Preset", "Seeds", "F1 with", "F1 without", "Adds"), rows)


def comparison(setup: Setup, study: str, variants: Sequence[str] | None = None) -> str:
    base_name = STUDIES[study][0]
    groups = {variant: setup.results(variant) for variant in (base_name, *(variants or STUDIES[study]))}
    base, every_variant = groups[base_name], setup.of_each_variant()
    rows = []
    for variant, results in groups.items():
        f1, against_base = percentages(results, "f1"), ["", "", ""]
        if results and base and variant != base_name:
            change = fmean(f1) - fmean(percentages(base, "f1"))
            margin = seed_margin(every_variant, len(results), len(base))
            beyond = "" if margin is None else "yes" if abs(change) > margin else "no"
            against_base = [f"{change:+.2f}", beyond, f"{paired_bootstrap(results, base):.3f}"]
        paper = _published(setup, variant)
        rows.append([variant, len(results) or "", spread(f1) if results else NOT_RUN, *against_base, paper])
    return markdown(
        ("Variant", "Seeds", "F1", "Change", "Beyond seed noise", "Bootstrap p", "Paper's F1"), rows
    )
