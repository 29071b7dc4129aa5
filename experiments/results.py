"""Reads result files, and tests the differences between them."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, variance
from typing import Any

import numpy as np

from graphner.scoring import bootstrap

RESULTS = Path(__file__).parent / "results"

Result = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """Runs that can be compared: one dataset, config and split. `name` is such as "genia/fast"."""

    name: str
    root: Path = RESULTS

    @property
    def dataset(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_whole_benchmark(self) -> bool:
        """Whether it has the papers' data: its name has no tag, other split or number of records."""
        options = self.name.split(",")[1:]
        return all("=" in option or option == "with-dev" for option in options)

    def file(self, variant: str, seed: int | str) -> Path:
        return self.root / self.name / f"{variant}.{seed}.json"

    def results(self, variant: str) -> list[Result]:
        pattern = self.file(variant, "*")
        return [json.loads(path.read_bytes()) for path in sorted(pattern.parent.glob(pattern.name))]

    def of_each_variant(self) -> list[list[Result]]:
        variants = {path.name.rsplit(".", 2)[0] for path in (self.root / self.name).glob("*.json")}
        return [self.results(variant) for variant in sorted(variants)]


def percentages(results: Iterable[Result], *path: str) -> list[float]:
    """One score of each run, found by its keys: "f1", or "by_depth", "1", "f1"."""
    return [100 * dig(result["scores"], path) for result in results]


def dig(nested: Any, path: Sequence[str]) -> Any:
    return dig(nested[path[0]], path[1:]) if path else nested


def seed_margin(groups: Iterable[Sequence[Result]], *seeds: int) -> float | None:
    """Twice the standard error that seeds alone give a difference in F1 between means of so many `seeds`.

    The variance is pooled over the `groups` that have several.
    """
    several = [percentages(group, "f1") for group in groups if len(group) > 1]
    if not several:
        return None
    pooled = fmean(map(variance, several), [len(scores) - 1 for scores in several])
    return 2 * math.sqrt(pooled * sum(1 / count for count in seeds))


def paired_bootstrap(first: Sequence[Result], second: Sequence[Result], draws: int = 10_000) -> float:
    """The two-sided p-value of their difference in F1, with the same blocks of records drawn for both.

    It measures the luck of the scored sample. The luck of the seeds is `seed_margin`.
    """
    sides = [
        sum(
            np.array([run["blocks"][name].split() for name in ("gold", "found", "right")], int)
            for run in side
        )
        for side in (first, second)
    ]
    return bootstrap.paired_bootstrap(*sides, draws)
