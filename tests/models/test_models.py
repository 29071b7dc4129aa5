"""The mistakes that span models usually make, for both models."""

import copy
from dataclasses import replace

import pytest
import torch
from helpers import batch_and_targets, labelled_batch, sample, scores_of, sentence, untrained
from torch.utils._python_dispatch import TorchDispatchMode

import graphner
from graphner import graphs
from graphner.data.records import Sentence
from graphner.nn import hardware
from graphner.parsing.parser import Parser
from graphner.training.labelled_graphs import take_targets

both_models = pytest.mark.parametrize("model", ["triaffine", "mhgat"])

TRIAFFINE_SWITCHES = [
    {"attention": False},
    {"second_stage": False},
    {"distance": False},
    {"region": "none"},
    {"region": "triangle"},
    {"full_tensor": True},
    {"candidates": 1000},
    {"syntax": True},
]
MHGAT_SWITCHES = [
    *({name: False} for name in ("sdti", "constituency", "dependency", "depth_bias", "gate", "residual")),
    *({name: False} for name in ("semantic", "biaffine", "hierarchy")),
    {"hops": 1},
    {"fusion": "gated"},
    {"fusion": "attention"},
    {"nouns_only": True},
    {"layers": 1},
    {"heads": 2},
    {"scale_heads": 4},
]
LOSS_SWITCHES = [{"boundary_weight": 0, "hierarchy_weight": 0}, {"hierarchy_weight": 0}]
SWITCHES = [{"triaffine": switch} for switch in TRIAFFINE_SWITCHES] + [
    {"model": "mhgat", "mhgat": switch} for switch in MHGAT_SWITCHES + LOSS_SWITCHES
]


def flat_list(length):
    return next(
        Parser().pipe([Sentence(["of"] * length, pos=["NN"] * length, heads=[-1] + [0] * (length - 1))])
    )


@both_models
def test_gold_entities_never_reach_a_model(encoder, model):
    ner, records = untrained(encoder, {"model": model}), sample()[:5]
    seen = [
        batch_and_targets(ner, given)[0] for given in (records, [each.with_entities([]) for each in records])
    ]
    torch.testing.assert_close(*(batch.to_dict() for batch in seen), rtol=0, atol=0)


@both_models
def test_a_sentence_scores_the_same_alone_and_in_a_batch(encoder, model):
    ner = untrained(encoder, {"model": model})
    records = [*sample()[:3], flat_list(1), flat_list(70), sample()[4]]
    alone = torch.cat([scores_of(ner, [record]).logits for record in records])
    torch.testing.assert_close(scores_of(ner, records).logits, alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"model": "mhgat"}, {"lstm_dim": 0}, *SWITCHES], ids=str)
def test_every_parameter_gets_a_gradient(encoder, settings):
    ner = untrained(encoder, settings)
    (batch, targets), ensemble = batch_and_targets(ner, sample()[:12]), ner.scorer.ensemble.train()
    for member in ensemble.members:
        member.loss(member(batch), targets).backward()
    gradients = {name: parameter.grad for name, parameter in ensemble.named_parameters()}
    assert [name for name, grad in gradients.items() if grad is None or not grad.any()] == []
    assert all(grad.isfinite().all() for grad in gradients.values())


def with_weights_of(ner, other):
    """Copies in every weight that the two share, and returns whether `ner` has none of its own."""
    weights, has_own = other.model.state_dict(), False
    for name, value in ner.model.state_dict().items():
        if name in weights and all(a <= b for a, b in zip(value.shape, weights[name].shape, strict=True)):
            value.copy_(weights[name][tuple(map(slice, value.shape))])
        else:
            has_own = True
    return not has_own


@pytest.mark.parametrize("settings", SWITCHES, ids=str)
def test_every_switch_changes_the_output(encoder, settings):
    """The two models share every weight that they can, so that only the switch tells them apart."""
    full, switched = (
        untrained(encoder, {"model": settings.get("model", "triaffine")}),
        untrained(encoder, settings),
    )
    batch, targets = batch_and_targets(switched, sample()[:6])
    if not with_weights_of(switched, full):
        # New random weights would change the output whatever the switch did, so they must be what it reads.
        own = [
            each for name, each in switched.model.named_parameters() if name not in full.model.state_dict()
        ]
        gradients = torch.autograd.grad(switched.model(batch).logits.square().sum(), own) if own else ()
        assert all(gradient.any() for gradient in gradients)
    outputs = []
    for ner in (full, switched):
        scores = ner.model(ner.scorer.batch(sample()[:6]))
        outputs.append(
            ner.model.loss(scores, targets) if settings.get("mhgat") in LOSS_SWITCHES else scores.logits
        )
    assert (outputs[0] - outputs[1]).abs().max() > 1e-4


def test_the_companion_leaves_the_main_model_alone(encoder):
    ner = untrained(encoder)
    (batch, targets), ensemble = batch_and_targets(ner, sample()[:3]), ner.scorer.ensemble
    ensemble.companion.loss(ensemble.companion(batch), targets).backward()
    trained = {name for name, parameter in ensemble.stored_parameters().items() if parameter.grad is not None}
    assert trained == {name for name in ensemble.weights() if name.startswith("companion.")}


@pytest.mark.parametrize(
    ("switch", "part"),
    [
        ({"attention": False}, "triaffine."),
        ({"second_stage": False}, "fusion"),
        ({"distance": False}, "distance"),
    ],
)
def test_an_ablation_takes_its_part_from_the_companion_too(encoder, switch, part):
    names = [untrained(encoder, {"triaffine": each}).scorer.ensemble.weights() for each in ({}, switch)]
    assert [any(name.startswith("companion.") and part in name for name in each) for each in names] == [
        True,
        False,
    ]


def test_the_papers_own_head_has_the_filter_and_no_biaffine_term(encoder):
    def head(**settings):
        ner = untrained(encoder, {"model": "mhgat", "mhgat": settings})
        return ner.model.biaffine is not None, scores_of(ner, sample()[:1]).boundary is not None

    assert [head(), head(biaffine=False)] == [(True, True), (False, False)]
    assert head(biaffine=False, boundary_filter=True) == (False, True)


def test_the_public_transforms_give_the_edges_that_mhgat_reads(encoder):
    ner, record = untrained(encoder, {"model": "mhgat"}), sample()[0]
    syntax, read = ner.manifest.schema.syntax, ner.scorer.batch([record])
    built = graphs.parse_graph(record.heads, record.deprels, record.tree)
    built = graphs.AddDependencyEdges(graphs.Vocabulary(syntax.relations))(built)
    built = graphs.AddHopEdges(3)(graphs.AddSyntacticEdges(graphs.Vocabulary(syntax.phrases))(built))
    relations = [relation for source, relation, _ in read.edge_types if source == "word"]
    assert relations == ["dependency", "syntactic", "hop2", "hop3"]
    for relation in relations:
        torch.testing.assert_close(built[relation].to_dict(), read[relation].to_dict())


def test_the_depth_bias_moves_the_attention_weights(encoder):
    ner = untrained(encoder, {"model": "mhgat"})
    before = scores_of(ner, sample()[:3]).syntax_attention
    ner.model.syntax.depth.weight.data += 3
    after = scores_of(ner, sample()[:3]).syntax_attention
    assert torch.equal(before.layers[-1], after.layers[-1])
    assert all((one - two).abs().max() > 1e-3 for one, two in zip(before.scales, after.scales, strict=True))


def test_a_flat_list_meets_the_cap_on_neighbours(encoder):
    ner = untrained(encoder, {"model": "mhgat"})
    edges = scores_of(ner, [flat_list(300)]).syntax_attention.edge_index
    assert edges.size(1) <= 300 * (ner.model.config.mhgat.max_neighbours + 4)


def test_labels_unseen_in_training_are_read(encoder):
    ner, known = untrained(encoder, {"model": "mhgat"}), sample()[0]
    count = len(known.tokens)
    strange = replace(known, pos=["Q"] * count, deprels=["q"] * count, tree=known.tree.replace("(NP", "(QQ"))
    logits = [scores_of(ner, [record]).logits for record in (known, strange)]
    assert logits[1].isfinite().all()
    assert not torch.equal(*logits)


def test_the_gold_class_of_each_span(encoder):
    records = [sentence("a b c", (1, 3, "X"), (2, 3, "Y")), sentence("d"), sentence("e f g h", (2, 4, "Y"))]
    ner = untrained(encoder, {"max_width": 2}, records)
    targets = batch_and_targets(ner, records)[1]
    band, classes = targets.band, targets.probabilities.argmax(1)
    gold = torch.stack([band.first, band.last, classes], 1)[classes > 0]
    assert gold.tolist() == [[1, 2, 1], [2, 2, 2], [6, 7, 2]]


class LargestTensor(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        if isinstance(result, torch.Tensor):
            self.elements = max(self.elements, result.numel())
        return result


@both_models
def test_memory_is_linear_in_sentence_length(encoder, model):
    ner, largest = untrained(encoder, {"model": model}), []
    for length in (300, 1200):
        batch, targets = batch_and_targets(ner, [flat_list(length)])
        with LargestTensor() as watch:
            ner.model.loss(ner.model(batch), targets).backward()
        largest.append(watch.elements)
    assert largest[1] < 5 * largest[0]


def test_one_very_long_entity_leaves_short_sentences_cheap(encoder):
    ner = untrained(encoder, {"triaffine.skip_below": 0}, [sentence("of " * 400, (0, 400, "ORG"))])
    assert ner.model.schema.max_width == 600
    assert scores_of(ner, [sentence("a b c")]).band.width == 3
    assert scores_of(ner, [sentence("of " * 400)]).span_attention.weights.shape == (400, 6, 400)


@both_models
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_bf16_is_close_to_fp32(encoder, model, device):
    ner = untrained(encoder, {"model": model, "triaffine.candidates": 99})
    exact = scores_of(ner, sample()[:4]).logits
    ner.scorer.ensemble.to(device)
    ner.scorer.precision = "bf16"
    torch.testing.assert_close(scores_of(ner, sample()[:4]).logits.cpu(), exact, atol=0.2, rtol=0.05)


class AttentionTypes(TorchDispatchMode):
    seen = frozenset()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        if "scaled_dot_product" in function.name():
            self.seen |= {arguments[0].dtype}
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize(("trains", "expected"), [(True, torch.float32), (False, torch.bfloat16)])
def test_a_cpu_trains_the_encoders_attention_in_fp32(encoder, trains, expected):
    ner = untrained(encoder)
    batch, exact = ner.scorer.batch(sample()[:4]), scores_of(ner, sample()[:4]).logits
    with (
        torch.set_grad_enabled(trains),
        hardware.autocast(torch.device("cpu"), "bf16"),
        AttentionTypes() as watch,
    ):
        logits = ner.model(batch).logits
    assert watch.seen == {expected}
    assert (logits - exact).abs().mean() < 0.05


@pytest.mark.cuda
@pytest.mark.parametrize("settings", [{}, {"model": "mhgat"}, *SWITCHES], ids=str)
def test_a_gpu_gives_the_gradients_of_a_cpu(encoder, settings):
    ner = untrained(encoder, settings | {"dropout": 0, "embedding_dropout": 0})

    def gradient(device, precision):
        model, given = (
            copy.deepcopy(ner.model).to(device).train(),
            labelled_batch(ner, sample()[:12]).to(device),
        )
        targets = take_targets(given, model.schema, smoothing=0.2)
        with hardware.autocast(torch.device(device), precision):
            loss = model.loss(model(given), targets)
        loss.backward()
        return torch.cat([each.grad.flatten().cpu() for each in model.parameters() if each.grad is not None])

    exact = gradient("cpu", "fp32")
    assert (gradient("cuda", "fp32") - exact).norm() < 0.01 * exact.norm()
    assert (gradient("cuda", "bf16") - exact).norm() < 0.2 * exact.norm()


def test_prediction_refines_only_the_words_that_may_start_an_entity(model_folder):
    ner, records = graphner.load(model_folder(), device="cpu", precision="fp32"), sample()[:8]
    skipping = scores_of(ner, records)
    ner.model.config = ner.model.config.updated({"triaffine.skip_below": 0})
    whole, band = scores_of(ner, records), skipping.band
    biaffine = band.gather(whole.biaffine_cells)
    may_start = band.scatter(1 - biaffine.softmax(1)[:, 0]).amax(1) >= 0.005
    assert 0 < may_start.sum() <= len(skipping.span_attention.first) < band.words
    torch.testing.assert_close(
        skipping.logits, torch.where(may_start[band.first, None], whole.logits, biaffine)
    )
