"""Markdown tables from result files. A column is a variant of a setup, written "genia/cpu:mhgat"."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev

import yaml
from results import Result, Setup, dig, paired_bootstrap, percentages, seed_margin
from studies import STUDIES

PUBLISHED = yaml.safe_load((Path(__file__).parent / "published.yaml").read_bytes())
NOT_RUN = "not run"
# These need no run of their own: each result has its dev F1 without them.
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


def scores(root: Path, *names: str) -> str:
    rows = []
    for setup, variant, results in _columns(root, names):
        paper = _published(setup, variant)
        if not results:
            rows.append([setup.name, variant, *[""] * 5, NOT_RUN, paper])
            continue
        dev = fmean(100 * result["dev_f1"]["whole"] for result in results)
        means = [dev, *(fmean(percentages(results, name)) for name in ("precision", "recall"))]
        figures = [*(f"{mean:.2f}" for mean in means), spread(percentages(results, "f1"))]
        rows.append([setup.name, variant, _encoder(results[0]), len(results), *figures, paper])
    headers = ("Setup", "Variant", "Encoder", "Seeds", "Dev F1", "Precision", "Recall", "F1", "Paper's F1")
    return markdown(headers, rows)


def cost(root: Path, *names: str) -> str:
    """Each row is the variant's first seed, from reading the corpus to the last dev score."""
    rows = []
    for setup, variant, results in _columns(root, names):
        if not results:
            rows.append([setup.name, variant, NOT_RUN])
            continue
        used, hardware = results[0]["cost"], results[0]["hardware"]
        times = [used["minutes"], f"{used['minutes'] / used['epochs']:.1f}"] if used["minutes"] else ["", ""]
        millions = f"{used['parameters'] / 1e6:.1f} M"
        on = f"{hardware_label(hardware)}, {hardware['precision']}"
        rows.append([setup.name, variant, millions, on, used["epochs"], *times, f"{used['gigabytes']} GB"])
    headers = ("Setup", "Variant", "Parameters", "On", "Epochs", "Minutes", "For each epoch", "Peak memory")
    return markdown(headers, rows)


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
    return markdown(("Stratum", "Support", *names, "MHGAT paper"), rows)


def reliability(root: Path, name: str) -> str:
    """Of the variant's first seed."""
    ((_, _, results),) = _columns(root, [name])
    tenths = results[0]["scores"]["reliability"].values() if results else ()
    rows = [[f"{row['score']:.2f}", f"{row['precision']:.2f}", f"{row['predicted']:,}"] for row in tenths]
    return markdown(("Mean score", "Share that are right", "Entities"), rows) if rows else "Not run."


def _with_and_without(setup: Setup, variant: str, results: list[Result]) -> list[tuple[float, float]]:
    """For each seed that both sides have, the F1 with the variant's ingredient and without it."""
    bases = {result["seed"]: result for result in setup.results("triaffine")}
    if variant in _IN_DECODING:
        return [(100 * base["dev_f1"]["whole"], 100 * base["dev_f1"][variant]) for base in bases.values()]
    pairs = [(bases[other["seed"]], other) for other in results if other["seed"] in bases]
    order = -1 if variant.startswith("with-") else 1
    return [(first, second) for first, second in (percentages(pair[::order], "f1") for pair in pairs)]


def ingredients(root: Path, *names: str) -> str:
    """Each variant against its setup's `triaffine`, seed by seed."""
    rows = []
    for setup, variant, results in _columns(root, names):
        pairs = _with_and_without(setup, variant, results)
        name = variant.partition("-")[2].replace("-", " ").capitalize()
        row = [name, setup.name + ", on dev" * (variant in _IN_DECODING)]
        if not pairs:
            rows.append([*row, "", NOT_RUN])
            continue
        adds = spread([first - second for first, second in pairs])
        rows.append([*row, len(pairs), *map(spread, zip(*pairs, strict=True)), adds])
    return markdown(("Ingredient", "Setup", "Seeds", "F1 with", "F1 without", "Adds"), rows)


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
