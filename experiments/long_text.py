"""Time and peak memory of predicting one text of 300,000 characters and one of 3,000,000.

    python experiments/long_text.py MODEL_DIR CORPUS

The texts are the corpus's own, joined and repeated. Each runs in a new process, timed after the model
has loaded.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import graphner
from graphner.corpus.reshaping import as_text

SIZES = (300_000, 3_000_000)


def measure(folder: str, corpus: str, characters: int) -> tuple[float, float, int]:
    text = " ".join(as_text(record).text for record in graphner.read(corpus))
    text = (text * (characters // len(text) + 1))[:characters]
    recognizer = graphner.load(folder)
    start = time.perf_counter()
    entities = recognizer.predict(text)
    seconds = time.perf_counter() - start
    assert all(text[entity.start_char : entity.end_char] == entity.text for entity in entities)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, len(entities)


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        small, large = (pool.submit(measure, *sys.argv[1:3], size).result() for size in SIZES)
    for size, (seconds, gigabytes, entities) in zip(SIZES, (small, large), strict=True):
        print(f"{size:>9,} characters: {seconds:6.1f} s, {gigabytes:.2f} GB, {entities:,} entities")
    print(f"ratio: {large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.2f}x the memory")
