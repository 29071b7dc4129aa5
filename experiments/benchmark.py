"""Times prediction and training against the bare encoder, in one run.

    python experiments/benchmark.py MODEL_DIR... --data test.jsonl [--threads 1] [--out result.json]

The bare encoder is the stock AutoModel on the same sentences, tokenisation included, in batches of 32
sorted by piece count, in the faster of fp32 and bf16. Its training step is a forward pass, a backward
pass and AdamW. Contestants take turns, and each one's best pass counts.
"""

import argparse
import json
import os
import platform
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

import graphner
from graphner import hardware
from graphner.batching import budget_batches
from graphner.featurizer import shape_id
from graphner.recognizer import CPU_BATCH_PIECES, Recognizer
from graphner.records import Sentence
from graphner.training.examples import make_examples
from graphner.training.optimizer import Stepper

Job = Callable[[], object]


class BareEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        self.model = AutoModel.from_pretrained(name).to(device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5, fused=True)
        self.device = device

    def run(self, sentences: list[Sentence], precision: str, *, train: bool) -> None:
        words = [sentence.tokens for sentence in sentences]
        ids = sorted(self.tokenizer(words, is_split_into_words=True, truncation=True).input_ids, key=len)
        self.model.train(train)
        for start in range(0, len(ids), 32):
            batch = self.tokenizer.pad({"input_ids": ids[start : start + 32]}, return_tensors="pt")
            with torch.set_grad_enabled(train), hardware.autocast(self.device, precision):
                states = self.model(**batch.to(self.device)).last_hidden_state
            if train:
                states.float().square().mean().backward()
                self.optimizer.step()
                self.optimizer.zero_grad()

    def jobs(self, sentences: list[Sentence], *, train: bool) -> dict[str, Job]:
        """One job for each precision worth timing: emulated bf16 can take a hundred times as long."""
        precisions = ["fp32", "bf16"] if hardware.has_fast_bf16(self.device) else ["fp32"]
        return {f"bare {name}": partial(self.run, sentences, name, train=train) for name in precisions}


def forget_words(recognizer: Recognizer) -> None:
    """No pass may gain from the words that an earlier one has cached."""
    recognizer.featurizer.tokenizer.clear_cache()
    shape_id.cache_clear()


def predict(recognizer: Recognizer, items: list, pipe: Callable | None = None) -> None:
    forget_words(recognizer)
    list((pipe or recognizer.pipe)(items))


def build_graphs(recognizer: Recognizer, sentences: list[Sentence]) -> None:
    forget_words(recognizer)
    graphs = recognizer.featurizer.graphs(sentences)
    list(recognizer.featurizer.batches(graphs, budget_batches(graphs, CPU_BATCH_PIECES)))


def train_pass(recognizer: Recognizer, stepper: Stepper, sentences: list[Sentence]) -> None:
    forget_words(recognizer)
    examples = make_examples(sentences, recognizer.model.schema)
    graphs = list(map(recognizer.featurizer.labelled, examples.sentences, examples.gold))
    batches = budget_batches(graphs, recognizer.model.config.batch_pieces)
    for step, batch in enumerate(recognizer.featurizer.batches(graphs, batches)):
        stepper(batch, step)


def other_interfaces(folder: Path, recognizer: Recognizer, sentences: list[Sentence]) -> dict[str, Job]:
    import spacy

    texts = [" ".join(sentence.tokens) for sentence in sentences]
    nlp = spacy.blank("en")
    nlp.add_pipe("graphner", config={"model": str(folder)}).recognizer = recognizer
    jobs = {
        "raw text": partial(predict, recognizer, texts),
        "spaCy component": partial(predict, recognizer, texts, nlp.pipe),
        "one call for each sentence": partial(
            predict, recognizer, sentences, partial(map, recognizer.predict)
        ),
        "int8": partial(predict, graphner.load(folder, device="cpu", precision="int8"), sentences),
    }
    return {f"{folder.name}, {name}": job for name, job in jobs.items()}


def race(jobs: dict[str, Job], sentences: int, passes: int) -> dict[str, dict[str, float]]:
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(passes):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            best[name] = min(best[name], time.perf_counter() - start)
    bare = min(seconds for name, seconds in best.items() if name.startswith("bare"))
    return {
        name: {"sentences_per_second": round(sentences / seconds, 1), "times_bare": round(bare / seconds, 2)}
        for name, seconds in best.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, help="folders of models that share one encoder")
    parser.add_argument("--data", required=True, type=Path, help="tokenised sentences; parsed, for MHGAT")
    parser.add_argument("--interfaces", action="store_true", help="time the first model in other ways too")
    parser.add_argument("--train-sentences", type=int, default=640)
    parser.add_argument("--passes", type=int, default=2)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    os.environ["RAYON_NUM_THREADS"] = str(options.threads)

    sentences = [record for record in graphner.read(options.data) if isinstance(record, Sentence)]
    for_training = sentences[: options.train_sentences]
    models = {folder.name: graphner.load(folder, device=options.device) for folder in options.models}
    first = next(iter(models.values()))
    bare = BareEncoder(first.model.config.encoder, first.device)

    predicting = bare.jobs(sentences, train=False)
    for name, recognizer in models.items():
        predicting[name] = partial(predict, recognizer, sentences)
        predicting[f"{name}, graphs alone"] = partial(build_graphs, recognizer, sentences)
    if options.interfaces:
        predicting |= other_interfaces(options.models[0], first, sentences)
    result = {
        "hardware": {
            "device": torch.cuda.get_device_name() if first.device.type == "cuda" else platform.machine(),
            "instructions": torch.backends.cpu.get_cpu_capability(),
            "threads": options.threads,
            "precision": first.precision,
        },
        "predict": race(predicting, len(sentences), options.passes),
    }
    training = bare.jobs(for_training, train=True)
    for name, recognizer in models.items():
        stepper = Stepper(recognizer.model, recognizer.device, total_steps=10_000)
        training[name] = partial(train_pass, recognizer, stepper, for_training)
    result["train"] = race(training, len(for_training), options.passes)

    report = json.dumps(result, indent=2)
    print(report)
    if options.out:
        options.out.write_text(report + "\n")


if __name__ == "__main__":
    main()
