"""The graphs of a training corpus, in bounded memory. Their gold is taken off before a model sees them."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset
from torch_geometric.data import HeteroData

from graphner.graphs.tensors import long_tensor
from graphner.manifest.schema import Schema
from graphner.models.sentence_graphs import SentenceGraphs, band_of
from graphner.nn.band import Band
from graphner.nn.targets import Gaps, Targets, class_of_spans, gold_targets
from graphner.training.envelope_targets import add_envelopes, fragment_targets
from graphner.training.examples import Example
from graphner.training.lessons import Lesson
from graphner.training.spool import Spool

# A graph takes up to 15 kB. Those after this many are built again whenever they are read.
_KEPT = 25_000


class LabelledGraphs(Dataset[HeteroData]):
    """Each graph has a `gold` node for each entity: its first word, its distance to its last, its class.

    That of a Lesson also has a `taught` node for each of a teacher's probabilities, and a `gaps` node.
    If the model finds discontinuous entities, there is an `envelope` node for each span that could hold one.
    `pieces` and `words` count each graph's nodes, and `piece_ids` holds every id that any uses. Only the
    first `kept` graphs stay in memory.
    """

    def __init__(
        self,
        graphs: SentenceGraphs,
        examples: Sequence[Example] | Sequence[Lesson] | Spool[Lesson],
        schema: Schema,
        *,
        kept: int | None = None,
    ) -> None:
        self.graphs, self.examples, self.schema = graphs, examples, schema
        self._possible = cache(self._possible_classes)
        self.words, self.pieces = array("I"), array("I")
        self._kept: list[HeteroData] = []
        used: set[int] = set()
        for index in range(len(self)):
            example = examples[index]
            if index < _KEPT and (kept is None or index < kept):
                self._kept.append(self._graph(example))
                ids = self._kept[-1]["piece"].input_id.tolist()
            else:
                ids = graphs.tokenizer.layout(example.sentence.tokens).ids
            self.words.append(len(example.sentence.tokens))
            self.pieces.append(len(ids))
            used.update(ids)
        self.piece_ids = torch.tensor(sorted(used))

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> HeteroData:
        return self._kept[index] if index < len(self._kept) else self._graph(self.examples[index])

    def _graph(self, example: Example | Lesson) -> HeteroData:
        graph = self.graphs(example.sentence)
        cells = [
            (start, end - start - 1, self.schema.class_of[labels])
            for (start, end), labels in example.gold.items()
        ]
        graph["gold"].update({"num_nodes": len(cells), "cell": long_tensor(cells).view(-1, 3)})
        if self.schema.max_envelope:
            add_envelopes(graph, example.readings, self.schema.max_envelope)
        if isinstance(example, Lesson):
            self._add_lesson(graph, example)
        return graph

    def _add_lesson(self, graph: HeteroData, lesson: Lesson) -> None:
        # The first row is for the spans that the gold does not mark.
        rows = [self._possible(frozenset(), lesson.unknown)]
        rows += [self._possible(labels, lesson.missing) for labels in lesson.gold.values()]
        possible = torch.stack(rows)
        graph["gold"].possible = possible[1:]
        coverage = torch.tensor([[not lesson.missing, not lesson.unknown]])
        graph["gaps"].update({"num_nodes": 1, "possible": possible[:1], "coverage": coverage})
        cells = [(start, end - start - 1, label_class) for start, end, label_class, _ in lesson.taught]
        graph["taught"].update({"num_nodes": len(cells), "cell": long_tensor(cells).view(-1, 3)})
        graph["taught"].probability = torch.tensor([each.probability for each in lesson.taught])

    def _possible_classes(self, marked: frozenset[str], open_labels: frozenset[str]) -> Tensor:
        """Which classes have the labels that are `marked`, and no others but open ones."""
        label_sets = [frozenset(), *self.schema.class_of]
        return torch.tensor([marked <= labels <= marked | open_labels for labels in label_sets])


def take_targets(batch: HeteroData, schema: Schema, *, smoothing: float) -> Targets:
    """Removes from a batch the nodes that hold its labels, and returns what they say of its spans."""
    band, word = band_of(batch), batch["word"]
    gold = _taken(batch, "gold")
    entities, classes = _spans_and_classes(gold, band, word.ptr)
    targets = gold_targets(entities, classes, band, num_classes=schema.num_classes, smoothing=smoothing)
    if schema.max_envelope:
        fragments = fragment_targets(_taken(batch, "envelope"), word.ptr, schema.max_envelope)
        targets = replace(targets, fragments=fragments)
    if "gaps" not in batch.node_types:
        return targets
    gaps, taught = _taken(batch, "gaps"), _taken(batch, "taught")
    possible = gaps.possible[word.batch[band.first]].index_copy(0, entities, gold.possible)
    marked = class_of_spans(entities, classes, band)
    targets = replace(targets, gaps=Gaps(marked, possible, *gaps.coverage[word.batch].unbind(1)))
    return targets.with_teacher(*_spans_and_classes(taught, band, word.ptr), taught.probability)


def _taken(batch: HeteroData, node_type: str) -> Any:
    nodes = batch[node_type]
    del batch[node_type]
    return nodes


def _spans_and_classes(nodes: Any, band: Band, sentence_starts: Tensor) -> tuple[Tensor, Tensor]:
    start, distance, classes = nodes.cell.unbind(1)
    # The spans are ordered by first word, and then by distance.
    return torch.searchsorted(band.first, sentence_starts[nodes.batch] + start) + distance, classes
