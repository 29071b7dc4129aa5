"""Reads the attention weights of one sentence out of a model."""

from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from graphner.decoding.candidates import LabelSets, label_totals
from graphner.decoding.decision import Decision
from graphner.errors import GraphnerError
from graphner.inference.items import Item, as_record
from graphner.inference.recognizer import Recognizer
from graphner.inference.torch_scorer import TorchScorer
from graphner.models.base import SpanScores, SpanWeights
from graphner.models.ensemble import class_probabilities, likely_spans
from graphner.models.syntax_encoder import SyntaxAttention

Table = list[dict[str, Any]]


@dataclass
class Attention:
    """Four tables, as lists of rows that `pandas.DataFrame` takes. Words count from 0.

    cells (any model): start, end, label, score
    edges (MHGAT):     layer or scale (the other is None), head, source, target, relation, weight
    gates (MHGAT):     word, scale, weight, depth_weight
    spans (triaffine): start, end, label, score, word, weight
    """

    tokens: list[str]
    edges: Table = field(default_factory=list)
    gates: Table = field(default_factory=list)
    spans: Table = field(default_factory=list)
    cells: Table = field(default_factory=list)

    def to_networkx(self) -> nx.MultiDiGraph:
        """A node for each word, with its `text` and `gates`, and one named (start, end) for each span.

        Edges run from the word that is read to the word or span that reads it.
        """
        graph: nx.MultiDiGraph = nx.MultiDiGraph()
        graph.add_nodes_from((word, {"text": token, "gates": {}}) for word, token in enumerate(self.tokens))
        for row in self.gates:
            graph.nodes[row["word"]]["gates"][row["scale"]] = row["weight"]
        graph.add_edges_from((row["source"], row["target"], row) for row in self.edges)
        for row in self.spans:
            span = row["start"], row["end"]
            graph.add_node(
                span, text=" ".join(self.tokens[slice(*span)]), label=row["label"], score=row["score"]
            )
            graph.add_edge(row["word"], span, weight=row["weight"])
        return graph


def attention(recognizer: Recognizer, item: Item) -> Attention:
    """The attention over one sentence. A str is read as one sentence, however many it holds."""
    scorer, schema = recognizer.scorer, recognizer.manifest.schema
    if not isinstance(scorer, TorchScorer):
        raise GraphnerError("an exported model has no attention weights. Load the trained folder instead.")
    record = schema.segmenter.as_one_sentence(as_record(item))
    result = Attention(list(record.tokens))
    if not record.tokens:
        return result
    batch = scorer.batch(scorer.prepared([record])).to(scorer.ensemble.device)
    of_members = [scores for scores, _ in scorer.member_outputs(batch, recognizer.decision)]
    main = of_members[0]
    result.cells = _cells(of_members, schema.label_sets, recognizer.decision)
    if main.syntax_attention:
        result.edges, result.gates = _edges(main.syntax_attention), _gates(main.syntax_attention)
    if main.span_attention:
        result.spans = _spans(main.span_attention, result.cells)
    return result


def _edges(attention: SyntaxAttention) -> Table:
    sources, targets = attention.edge_index.tolist()
    relations = [attention.type_names[edge_type] for edge_type in attention.edge_type.tolist()]
    rows = []
    for stage, weights_of_stages in (("layer", attention.layers), ("scale", attention.scales)):
        for number, weights_of_heads in enumerate(weights_of_stages, 1):
            for head, weights in enumerate(weights_of_heads.T.tolist()):
                place = {"layer": None, "scale": None, stage: number, "head": head}
                # Each stage reads a leading part of the edges.
                for source, target, relation, weight in zip(
                    sources, targets, relations, weights, strict=False
                ):
                    rows.append(
                        place | {"source": source, "target": target, "relation": relation, "weight": weight}
                    )
    return rows


def _gates(attention: SyntaxAttention) -> Table:
    depth_weights = attention.depth_weight.flatten().tolist()
    return [
        {"word": word, "scale": scale, "weight": weight, "depth_weight": depth_weights[word]}
        for word, weights in enumerate(attention.gates.tolist())
        for scale, weight in enumerate(weights, 1)
    ]


def _cells(of_members: list[SpanScores], label_sets: LabelSets, decision: Decision) -> Table:
    _, classes = likely_spans(
        [class_probabilities(member.logits) for member in of_members], min_probability=0
    )
    labels, totals = label_totals(classes.cpu().numpy(), label_sets)
    band, rows = of_members[0].band, []
    for first, last, of_labels in zip(
        band.first.tolist(), band.last.tolist(), totals.swapaxes(1, 2).tolist(), strict=True
    ):
        probabilities = dict(zip(labels, map(decision.mix, of_labels), strict=True))
        best = max(probabilities, key=probabilities.__getitem__)
        rows.append(
            {"start": first, "end": last + 1, "label": best, "score": decision.score(probabilities[best])}
        )
    return rows


def _spans(attention: SpanWeights, cells: Table) -> Table:
    cell_of_span = {(cell["start"], cell["end"]): cell for cell in cells}
    rows = []
    for start, distances, weights_of_spans in zip(*(part.tolist() for part in attention), strict=True):
        for distance, weights in zip(distances, weights_of_spans, strict=True):
            cell = cell_of_span.get((start, start + distance + 1))
            if cell:  # near the sentence's end, there are fewer spans than candidates
                rows += [
                    cell | {"word": start + step, "weight": weights[step]} for step in range(distance + 1)
                ]
    return rows
