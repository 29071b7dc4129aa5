"""Times GLiNER for each request on standard input. It has a new head on the same encoder as graphner."""

import json
import sys
import time
from contextlib import redirect_stdout
from functools import cache

import torch
from gliner import GLiNER


@cache
def model(encoder: str) -> GLiNER:
    return GLiNER.from_config({"model_name": encoder}).eval()


def seconds(encoder: str, labels: list[str], threads: int, texts: list[str]) -> float:
    torch.set_num_threads(threads)
    peer, start = model(encoder), time.perf_counter()
    # An untrained head would pass half of all spans at the usual threshold, and be slowed by decoding them.
    peer.inference(sorted(texts, key=len), labels, flat_ner=False, threshold=0.999, batch_size=16)
    return time.perf_counter() - start


if __name__ == "__main__":
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            taken = seconds(**json.loads(line))
        print(taken, flush=True)
