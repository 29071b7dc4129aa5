import runpy
import sys
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import strategies as st

import graphner
from graphner.data.records import Entity, Sentence, Text
from graphner.decoding.candidates import SpanProbabilities
from graphner.demo import SAMPLE
from graphner.inference.recognizer import Recognizer
from graphner.inference.torch_scorer import TorchScorer
from graphner.training.examples import examples_of
from graphner.training.labelled_graphs import LabelledGraphs, take_targets
from graphner.training.lessons import LessonMaker
from graphner.training.new_model import new_model, schema_for

ROOT = Path(__file__).parent.parent
TINY = {
    "min_f1": 0,
    "lstm_dim": 16,
    "lr": 1e-2,
    "encoder_lr": 3e-3,
    "precision": "fp32",
    "embedding_dropout": 0.05,
    "triaffine": {"dim": 12, "rank": 10, "biaffine_dim": 24, "feature_dim": 4},
    "mhgat": {"dim": 16, "label_dim": 8, "edge_dim": 4, "fusion_dim": 32, "biaffine_dim": 24},
}


@cache
def sample():
    return graphner.read(SAMPLE / "train.jsonl")


def sentence(words, *entities, **fields):
    listed = [Entity(start=start, end=end, label=label) for start, end, label in entities]
    return Sentence(words.split(), entities=listed, **fields)


def text(content, *mentions, **fields):
    """Each mention is (its text, its label), at the first place where that text stands."""
    places = [(content.index(mention), len(mention), label) for mention, label in mentions]
    listed = [Entity(start_char=start, end_char=start + size, label=label) for start, size, label in places]
    return Text(content, entities=listed, **fields)


def triples(entities):
    return sorted((*entity.span, entity.label) for entity in entities)


def untrained(encoder, settings=None, records=None, **decision):
    """A fresh model in eval mode, as a Recognizer."""
    config = graphner.Config(encoder=str(encoder)).updated(TINY).updated(settings or {})
    records = records or sample()[:12]
    manifest, ensemble, tokenizer, _ = new_model(
        config, config.for_companion(), schema_for(config, records), records
    )
    return deciding(Recognizer(manifest, TorchScorer(ensemble.eval(), tokenizer)), **decision)


def deciding(ner, **changes):
    """The same network with another Decision."""
    return Recognizer(replace(ner.manifest, decision=ner.decision._replace(**changes)), ner.scorer)


def labelled_batch(ner, records):
    schema = ner.manifest.schema
    examples = [example for record in records for example in examples_of(record, schema)]
    graphs = LabelledGraphs(ner.scorer.graphs, examples, schema)
    return ner.scorer.graphs.batch([graphs[index] for index in range(len(graphs))])


def lesson_batch(ner, records, taught_labels=(), beliefs=()):
    """For records that lack labels, with a teacher's beliefs of each that lacks one of its labels."""
    schema = ner.manifest.schema
    examples = [example for record in records for example in examples_of(record, schema)]
    lessons = LessonMaker(schema, taught_labels).of_gold(records, examples, iter(beliefs))
    graphs = LabelledGraphs(ner.scorer.graphs, lessons, schema)
    return ner.scorer.graphs.batch([graphs[index] for index in range(len(graphs))])


def batch_and_targets(ner, records):
    batch = labelled_batch(ner, records)
    return batch, take_targets(batch, ner.manifest.schema, smoothing=0.2)


def scores_of(ner, records):
    """The main model's output."""
    batch = ner.scorer.batch(records).to(ner.scorer.ensemble.device)
    return ner.scorer.member_outputs(batch, ner.decision)[0][0]


def scripted(ner, script):
    """Replaces the network. `script` maps a sentence's text to {(start, end): each class's probability}.

    A probability may be a pair: the main model's and the companion's.
    """

    def score_batch(sentences):
        rows = [
            (index, *span, np.transpose([np.broadcast_to(each, 2) for each in classes]))
            for index, each in enumerate(sentences)
            for span, classes in script.get(each.whole_surface, {}).items()
        ]
        places = np.array([row[:3] for row in rows], int).reshape(-1, 3).T
        classes = np.array([row[3] for row in rows]).reshape(
            len(rows), 2, len(ner.manifest.schema.label_sets)
        )
        return SpanProbabilities(*places, np.ones(len(rows)), classes)

    ner.scorer.score = lambda batches, decision: map(score_batch, batches)
    return ner


def run_script(script, *arguments):
    """As `python script` would, but in this process, which has imported torch already."""
    path = ROOT / script
    with patch.multiple(sys, argv=[str(path), *map(str, arguments)], path=[str(path.parent), *sys.path]):
        runpy.run_path(str(path), run_name="__main__")


def imported(script):
    with patch.object(sys, "path", [str((ROOT / script).parent), *sys.path]):
        return import_module(Path(script).stem)


@st.composite
def forests(draw, largest=12):
    """Heads of any shape: several roots, crossing arcs, one word."""
    order = draw(st.permutations(range(draw(st.integers(1, largest)))))
    heads = [-1] * len(order)
    for rank, word in enumerate(order[1:], 1):
        heads[word] = draw(st.sampled_from([*order[:rank], -1]))
    return heads


spans = st.lists(
    st.tuples(st.integers(0, 9), st.integers(1, 6)).map(lambda s: (s[0], s[0] + s[1])), max_size=10
)
