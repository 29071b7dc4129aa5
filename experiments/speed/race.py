"""Times jobs in turns, so that a change in the machine's speed touches them all."""

import time
from collections.abc import Callable, Mapping

import torch

from graphner.console import say

Job = Callable[[], object]


def race(jobs: Mapping[str, Job], items: int, passes: int) -> dict[str, float]:
    """Items a second in each job's best pass. A job that times itself returns its seconds."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(passes):
        for name, job in jobs.items():
            start = time.perf_counter()
            own = job()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            best[name] = min(best[name], own if isinstance(own, float) else time.perf_counter() - start)
    rates = {name: round(items / seconds, 1) for name, seconds in best.items()}
    say("\n".join(f"{rate:10,.1f}  {name}" for name, rate in rates.items()))
    return rates
