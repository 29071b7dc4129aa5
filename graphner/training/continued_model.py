"""Builds a model from a trained one, for new data that may have new labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import safetensors.torch
import torch
from torch import Tensor

from graphner.config import Config
from graphner.console import say
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.manifest.contents import Manifest
from graphner.manifest.schema import Schema
from graphner.models.ensemble import Ensemble
from graphner.models.pretrained import rebuild_encoder
from graphner.models.sentence_graphs import SentenceGraphs
from graphner.training.new_model import NewModel, check_reach, examples_of_records, extended_schema
from graphner.training.teachers import Teacher

# These shape the weights, the vocabulary or the input, so they are the trained model's.
_FIXED_SETTINGS = (
    "model",
    "encoder",
    "encoder_size",
    "encoder_layers",
    "window",
    "word_shapes",
    "companion",
    "lstm_dim",
    "fragment_dim",
    "triaffine",
    "mhgat",
    "parser",
    "benepar",
    "keep_parses",
    "normalize",
    "affixes",
    "join_pieces",
    "min_records",
)
_LOSS_WEIGHTS = ("triaffine.auxiliary_weight", "mhgat.class_weight")


def starting_config(old: Teacher) -> Config:
    """The old model's settings, without those that its own run worked out or was told."""
    if old.manifest.export:
        raise GraphnerError(
            "an exported model cannot be trained further. Give --init the folder that it was exported from, "
            "or let it teach a new model with graphner distill."
        )
    holdout = old.manifest.config.holdout or Config().holdout
    return replace(
        old.manifest.config, epochs=None, batch_pieces=None, seed=0, precision="auto", holdout=holdout
    )


def check_same_architecture(config: Config, old: Teacher) -> None:
    before = old.manifest.config.flat()
    for key, value in config.flat().items():
        if key.partition(".")[0] in _FIXED_SETTINGS and key not in _LOSS_WEIGHTS and value != before.get(key):
            raise GraphnerError(
                f"--init keeps the model's {key}, which is {before.get(key)}, so it cannot be {value}. "
                "For another kind of model, use graphner distill or train without --init."
            )


def continued_schema(config: Config, old: Teacher, records: Sequence[Record], *, keep_labels: bool) -> Schema:
    kept = old.label_sets if keep_labels else []
    return extended_schema(replace(old.manifest.schema, label_sets=kept), records, config)


def knows_all(old: Teacher, schema: Schema) -> bool:
    """Whether the old model has every label of `schema`, and finds fragments if that asks for them."""
    knows_fragments = bool(old.manifest.schema.max_envelope) or not schema.max_envelope
    return old.labels.issuperset(schema.labels) and knows_fragments


def continued_model(config: Config, old: Teacher, schema: Schema, records: Sequence[Record]) -> NewModel:
    """Its vocabulary and token rules are the old model's, so it stores no word of `records`."""
    examples = list(chain.from_iterable(examples_of_records(records, schema)))
    check_reach(examples)
    manifest = Manifest(config, old.manifest.companion, schema, old.manifest.encoder)

    torch.manual_seed(config.seed)
    ensemble = Ensemble(manifest, rebuild_encoder(manifest.encoder, layers=config.encoder_layers))
    weights = safetensors.torch.load(old.recognizer.scorer.stored_network())
    _take_weights(ensemble, manifest, weights, _old_classes(schema, old))

    tokenizer = old.recognizer.scorer.tokenizer
    graphs = SentenceGraphs(tokenizer, schema, ensemble.main.syntax_settings(config))
    parsed = graphs.parsed([example.sentence for example in examples])
    examples = [example._replace(sentence=each) for example, each in zip(examples, parsed, strict=True)]
    return NewModel(manifest, ensemble, tokenizer, examples)


def _old_classes(schema: Schema, old: Teacher) -> list[list[int]]:
    """For each class, the old ones whose mean it starts as. A new one starts as an entity of any kind."""
    every = range(1, len(old.label_sets) + 1)
    same = [
        [index for index in every if old.label_sets[index - 1] == tuple(own)] for own in schema.label_sets
    ]
    return [[0], *(own or list(every) for own in same)]


def _take_weights(
    ensemble: Ensemble, manifest: Manifest, old: Mapping[str, Tensor], old_classes: list[list[int]]
) -> None:
    """It knows no layer by name. The axes that count classes are those that grow with one class more."""
    schema = manifest.schema
    with_one_more = replace(manifest, schema=replace(schema, label_sets=[*schema.label_sets, [""]]))
    grown = Ensemble(with_one_more, ensemble.transformer).weights()
    is_reordered = old_classes != [[index] for index in range(schema.num_classes)]
    for name, tensor in ensemble.weights().items():
        stored = old.get(name)
        axes = [axis for axis, size in enumerate(tensor.shape) if grown[name].shape[axis] != size]
        for axis in axes:
            if stored is not None and tensor.shape[axis] == schema.num_classes:
                means = [stored.index_select(axis, torch.tensor(own)).mean(axis) for own in old_classes]
                stored = torch.stack(means, axis)
            elif is_reordered:
                stored = None
        if stored is not None and stored.shape == tensor.shape:
            tensor.copy_(stored)
        elif name in old:
            say(f"note: {name} does not fit the new labels or width, so it is learnt from scratch.")
