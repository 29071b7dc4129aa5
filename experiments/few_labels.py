"""The experiments on learning from few labels. experiments/few-labels.md has their methods and results.

python experiments/few_labels.py {distil-gum,distil-genia} CORPUS --text UNLABELLED [--teacher MODEL]
python experiments/few_labels.py {self-train,more-sentences} GENIA_AS_TEXT
python experiments/few_labels.py {new-label,audit,select} GENIA

A model that is finished in --runs is not trained again. With --score-on dev, the test split is not read.
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import machine
import torch
from results import RESULTS

import graphner
from graphner.analysis.selecting import METHODS
from graphner.corpus.label_map import LabelMap
from graphner.corpus.reshaping import as_sentences
from graphner.data.files import text_output
from graphner.data.records import Record
from graphner.nn import hardware

Result = dict[str, Any]

# Of GENIA's dev split. A user with few labels has little dev data too.
_SHARE_THAT_CHOOSES = 0.2
_NEW_LABEL = "cell_type"
_NOISE = 0.15


@dataclass(frozen=True)
class Lab:
    options: argparse.Namespace

    def read(self, split: str) -> list[Record]:
        return graphner.read(self.options.data / f"{split}.jsonl")

    def small_dev(self) -> tuple[list[Record], list[Record]]:
        """The dev records that choose epochs and thresholds, and the records that are scored."""
        dev = self.read("dev")
        cut = max(round(_SHARE_THAT_CHOOSES * len(dev)), 1)
        return dev[:cut], dev[cut:] if self.options.score_on == "dev" else self.read("test")

    def model(self, name: str, make: Callable[..., graphner.Recognizer]) -> Trained:
        folder, device = self.options.runs / name, self.options.device
        cost = folder / "cost.json"
        if not cost.exists():
            start = time.process_time()
            config = make(out=folder, overwrite=True, device=device, settings=self.settings).manifest.config
            fields = {"commit": machine.commit(), "epochs": config.epochs}
            if device == "cpu":
                fields["cpu_seconds"] = round(time.process_time() - start)
            cost.write_text(json.dumps(fields))
            (folder / "checkpoint/state.pt").unlink()
        return Trained(folder, json.loads(cost.read_bytes()), device)

    def teacher(self, name: str, make: Callable[..., graphner.Recognizer]) -> Trained:
        given = self.options.teacher
        return Trained(given, {}, self.options.device) if given else self.model(name, make)

    @property
    def settings(self) -> dict[str, str]:
        return graphner.config.parse_assignments(self.options.set)


@dataclass(frozen=True)
class Trained:
    folder: Path
    cost: Result
    device: str

    def scored(self, gold: Sequence[Record], **groups: Sequence[str]) -> Result:
        """`groups` name sets of labels that get an F1 of their own."""
        predicted = list(graphner.load(self.folder, device=self.device).annotate(gold))
        result = self.cost | {"f1": _f1(gold, predicted)}
        for name, labels in groups.items():
            only = LabelMap.of(labels).record
            result[name] = _f1(list(map(only, gold)), list(map(only, predicted)))
        return result


def _f1(gold: Sequence[Record], predicted: Sequence[Record]) -> float:
    return round(100 * graphner.score(gold, predicted)["f1"], 2)


def _shuffled(records: Sequence[Record], seed: int) -> list[Record]:
    return random.Random(seed).sample(list(records), len(records))


def _first_sentences(texts: Sequence[Record], count: int) -> list[Record]:
    """The first texts that have `count` sentences between them."""
    taken: list[Record] = []
    for text in texts:
        if count > 0:
            taken.append(text)
            count -= len(list(as_sentences(text, Counter())))
    return taken


def distil_gum(lab: Lab) -> Result:
    train, dev = lab.read("train"), lab.read("dev")
    teacher = lab.teacher("gum-default", partial(graphner.train, train, dev))
    distill = partial(graphner.distill, teacher.folder, lab.options.text, train, dev)
    models = {
        "teacher": teacher,
        "student": lab.model("gum-student", partial(distill, noise=0.1, epochs=10)),
        "fast": lab.model("gum-fast", partial(graphner.train, train, dev, config="fast")),
    }
    gold = lab.read(lab.options.score_on)
    return {name: model.scored(gold) for name, model in models.items()}


def distil_genia(lab: Lab) -> Result:
    """The teacher reads the training sentences too. Its own test score is that of the run that made it."""
    train, dev = lab.read("train"), lab.read("dev")
    teacher = lab.teacher("genia-accurate", partial(graphner.train, train, dev, config="accurate"))
    text = [lab.options.data / "train.jsonl", lab.options.text]
    distill = partial(graphner.distill, teacher.folder, text, train, dev, noise=_NOISE)
    return {"student": lab.model("genia-student", distill).scored(lab.read(lab.options.score_on))}


def _trained_on_500(lab: Lab, dev: list[Record], config: str) -> tuple[Trained, list[Record], list[Record]]:
    texts = _shuffled(lab.read("train"), 0)
    labelled = _first_sentences(texts, lab.options.sentences)
    model = lab.model(f"text-500-{config}", partial(graphner.train, labelled, dev, config=config))
    return model, labelled, texts[len(labelled) :]


def self_train(lab: Lab) -> Result:
    dev, gold = lab.small_dev()
    teacher, labelled, others = _trained_on_500(lab, dev, "default")
    text = [graphner.Text(each.whole_surface) for each in others]
    distill = partial(graphner.distill, teacher.folder, text, labelled, dev, noise=_NOISE)
    models = {
        "teacher": teacher,
        "fast student": lab.model("text-fast-student", distill),
        "default student": lab.model("text-default-student", partial(distill, config="default", epochs=2)),
    }
    return {name: model.scored(gold) for name, model in models.items()}


def more_sentences(lab: Lab) -> Result:
    dev, gold = lab.small_dev()
    first, labelled, others = _trained_on_500(lab, dev, "fast")
    more = _first_sentences(others, 2 * lab.options.sentences // 5)
    on_all, on_new = partial(graphner.train, labelled + more, dev), partial(graphner.train, more, dev)
    models = {
        "first": first,
        "from nothing": lab.model("text-700", partial(on_all, config="fast")),
        "init on all": lab.model("text-700-init", partial(on_all, init=first.folder)),
        "init on the new": lab.model("text-200-init", partial(on_new, init=first.folder)),
    }
    return {name: model.scored(gold) for name, model in models.items()}


def new_label(lab: Lab) -> Result:
    dev, gold = lab.small_dev()
    train = lab.read("train")
    cut = len(train) - 4 * lab.options.sentences
    earlier, later = train[:cut], train[cut:]
    fast = partial(graphner.train, config="fast")
    old = lab.model("without-label", partial(fast, earlier, dev, labels=f"{_NEW_LABEL}="))
    new_train, new_dev = (list(LabelMap.of(_NEW_LABEL).records(each)) for each in (later, dev))
    models = {
        "old": old,
        "init": lab.model("label-added", partial(graphner.train, new_train, new_dev, init=old.folder)),
        "fully labelled": lab.model("later-in-full", partial(fast, later, dev)),
    }
    old_labels = graphner.load(old.folder).labels
    return {
        name: model.scored(gold, old_labels=old_labels, new_label=[_NEW_LABEL])
        for name, model in models.items()
    }


def _spoilt(records: Sequence[Record], seed: int) -> tuple[list[Record], dict[tuple[int, int, int], str]]:
    """3% of the entities are removed or relabelled, half each. It returns what was done at each place."""
    rng = random.Random(seed)
    labels = sorted({entity.label for record in records for entity in record.entities})
    spoilt, errors = [], {}
    for index, record in enumerate(records):
        entities = []
        for entity in record.entities:
            if rng.random() >= 0.03:
                entities.append(entity)
            elif rng.random() < 0.5:
                errors[index, *entity.span] = "removed"
            else:
                errors[index, *entity.span] = "relabelled"
                others = [label for label in labels if label != entity.label]
                entities.append(replace(entity, label=rng.choice(others)))
        spoilt.append(record.with_entities(entities))
    return spoilt, errors


def audit(lab: Lab) -> Result:
    """Trials, with --score-on dev, spoil other entities than the final run does."""
    records = lab.read("train")
    spoilt, errors = _spoilt(records, seed=int(lab.options.score_on == "dev"))
    entities = sum(len(record.entities) for record in records)
    start = time.process_time()
    findings = graphner.audit(spoilt, settings=lab.settings, device=lab.options.device)
    seconds = round(time.process_time() - start)
    listed = {(each["record"], each["start"], each["end"]) for each in findings[: entities // 10]}
    result: Result = {"entities": entities, "listed": len(findings[: entities // 10]), "cpu_seconds": seconds}
    for kind in ("removed", "relabelled"):
        places = {place for place, done in errors.items() if done == kind}
        result[kind] = {"errors": len(places), "found": len(places & listed)}
    return result


def _first_words(records: Sequence[Record], words: int) -> list[Record]:
    taken = []
    for record in records:
        words -= len(record.content)
        if words < 0:
            break
        taken.append(record)
    return taken


def select(lab: Lab) -> Result:
    """Each method adds as many words to the first 200 sentences as 300 random ones have."""
    dev, gold = lab.small_dev()
    train, total = lab.read("train"), lab.options.sentences
    result: Result = {method: [] for method in ("random", *lab.options.methods)}
    for seed in range(3):
        records = _shuffled(train, seed)
        first, pool = records[: 2 * total // 5], records[2 * total // 5 :]
        words = sum(len(record.content) for record in records[len(first) : total])
        fast = partial(graphner.train, dev=dev, config="fast", seed=seed)
        model = lab.model(f"first-{seed}", partial(fast, first))
        annotation = {tuple(record.content): record for record in pool}
        unlabelled = [record.with_entities([]) for record in pool]
        for method, runs in result.items():
            picks = lab.options.runs / f"{method}-{seed}.jsonl"
            if not picks.exists():
                chosen = pool
                if method != "random":
                    picked = graphner.select(model.folder, unlabelled, 2 * total, exclude=first, by=method)
                    chosen = [annotation[tuple(record.content)] for record in picked]
                graphner.write(_first_words(chosen, words), picks)
            added = graphner.read(picks)
            scores = lab.model(f"{method}-{seed}", partial(fast, first + added)).scored(gold)
            runs.append(scores | {"sentences": len(first + added)})
    return result


EXPERIMENTS = {
    "distil-gum": distil_gum,
    "distil-genia": distil_genia,
    "self-train": self_train,
    "new-label": new_label,
    "more-sentences": more_sentences,
    "audit": audit,
    "select": select,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("data", type=Path, help="a folder with train.jsonl, dev.jsonl and test.jsonl")
    parser.add_argument("--text", type=Path, help="the unlabelled text to distil on")
    parser.add_argument("--teacher", type=Path, help="in place of training one")
    parser.add_argument("--score-on", choices=("test", "dev"), default="test")
    parser.add_argument("--sentences", type=int, default=500, help="the other sizes follow this one")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS, help="for select")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=Path, default=Path("runs/few-labels"))
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    if options.experiment.startswith("distil") and not options.text:
        parser.error(f"{options.experiment} needs --text")
    torch.set_num_threads(1)
    result = {
        "commit": machine.commit(),
        "hardware": machine.describe(hardware.choose_device(options.device)),
        "scored_on": options.score_on,
        "settings": options.set,
        "results": EXPERIMENTS[options.experiment](Lab(options)),
    }
    with text_output(options.results / "few-labels" / f"{options.experiment}.{options.score_on}.json") as out:
        out.write(json.dumps(result, indent=2) + "\n")
    print(json.dumps(result["results"], indent=2))


if __name__ == "__main__":
    main()
