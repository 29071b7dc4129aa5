"""Word pieces as nodes, laid out in the windows that an encoder reads."""

from collections.abc import Iterator, Sequence
from itertools import chain

from torch_geometric.data import HeteroData

from graphner.graphs.tensors import long_tensor

PIECE_OF_WORD = ("piece", "of", "word")


def windows(length: int, size: int) -> Iterator[tuple[range, range]]:
    """Covers `length` pieces with windows of at most `size` that overlap by a quarter.

    Yields each window and the part of it that it speaks for. Those parts hold every piece once, each
    with context on both sides.
    """
    context = size // 8
    done = 0
    while done < length:
        start = max(min(done - context, length - size), 0)
        end = min(start + size, length)
        owned = range(done, end if end == length else end - context)
        yield range(start, end), owned
        done = owned.stop


def add_pieces(
    graph: HeteroData,
    pieces_of_words: Sequence[Sequence[int]],
    *,
    window: int,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
) -> None:
    """Adds `piece` and `window` nodes, in place. `prefix` and `suffix` are the encoder's special ids.

    Pieces stand window after window, so one in an overlap appears twice; only one copy has an edge
    to its word.
    """
    ids = list(chain.from_iterable(pieces_of_words))
    words = [word for word, pieces in enumerate(pieces_of_words) for _ in pieces]
    laid_out: list[int] = []
    sources: list[int] = []
    lengths = []
    for seen, owned in windows(len(ids), window - len(prefix) - len(suffix)):
        shift = len(laid_out) + len(prefix) - seen.start
        sources += range(owned.start + shift, owned.stop + shift)
        laid_out += [*prefix, *ids[seen.start : seen.stop], *suffix]
        lengths.append(len(prefix) + len(seen) + len(suffix))
    graph["piece"].update({"input_id": long_tensor(laid_out), "num_nodes": len(laid_out)})
    graph["window"].update({"length": long_tensor(lengths), "num_nodes": len(lengths)})
    graph[PIECE_OF_WORD].edge_index = long_tensor([sources, words])
