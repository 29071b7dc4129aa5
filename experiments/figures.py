"""Draws the MHGAT paper's figures 5 to 10 from one setup's results.

python experiments/figures.py genia/fast OUT_DIR
"""

import argparse
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from results import RESULTS, Setup, percentages, seed_margin
from studies import STUDIES, SWEEPS, swept

_NOISE: dict[str, Any] = {"color": "0.9", "zorder": 0, "label": "seed noise"}


def _f1(setup: Setup, variant: str) -> float:
    """NaN, which is drawn as a gap, if the variant has not been run."""
    return fmean(percentages(setup.results(variant), "f1") or [np.nan])


def _margin(setup: Setup) -> float | None:
    """How far one seed of a variant may lie from the whole model by chance."""
    return seed_margin(setup.of_each_variant(), 1, len(setup.results("mhgat")))


def ablations(setup: Setup) -> Figure:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes, (base, *variants) = figure.subplots(), STUDIES["mhgat-ablations"]
    changes = np.array([_f1(setup, variant) for variant in variants]) - _f1(setup, base)
    names = [
        name + " (not run)" * bool(np.isnan(change)) for name, change in zip(variants, changes, strict=True)
    ]
    axes.barh(names, np.nan_to_num(changes))
    if margin := _margin(setup):
        axes.axvspan(-margin, margin, **_NOISE)
        axes.legend()
    axes.invert_yaxis()
    axes.set(xlabel="F1, against the whole model", title=setup.name)
    return figure


def sweeps(setup: Setup) -> Figure:
    figure = Figure(figsize=(12, 3), layout="constrained")
    base, margin = _f1(setup, "mhgat"), _margin(setup)
    for axes, (key, values) in zip(figure.subplots(1, len(SWEEPS), sharey=True), SWEEPS.items(), strict=True):
        axes.plot(values, [_f1(setup, swept(**{key: value})) for value in values], marker="o")
        axes.set(xlabel=f"mhgat.{key}", xticks=values)
        if margin:
            axes.axhspan(base - margin, base + margin, **_NOISE)
    if margin:
        axes.legend()
    figure.supylabel("F1")
    figure.suptitle(setup.name)
    return figure


def heads(setup: Setup) -> Figure:
    figure = Figure(figsize=(5, 4), layout="constrained")
    axes, rows, columns = figure.subplots(), SWEEPS["heads"], SWEEPS["scale_heads"]
    grid = np.array([[_f1(setup, swept(heads=gat, scale_heads=scale)) for scale in columns] for gat in rows])
    axes.imshow(grid, cmap="summer", aspect="auto")
    for (row, column), f1 in np.ndenumerate(grid):
        axes.text(column, row, "not run" if np.isnan(f1) else f"{f1:.1f}", ha="center", va="center")
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel="mhgat.scale_heads", ylabel="mhgat.heads", title=f"F1, {setup.name}")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("setup")
    parser.add_argument("out", type=Path)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    setup = Setup(options.setup, options.results)
    if not setup.results("mhgat"):
        parser.error(f"{options.results / options.setup} has no results for mhgat")
    options.out.mkdir(parents=True, exist_ok=True)
    for draw in (ablations, sweeps, heads):
        draw(setup).savefig(options.out / f"{draw.__name__}.png", dpi=120)


if __name__ == "__main__":
    main()
