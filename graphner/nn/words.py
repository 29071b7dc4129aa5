"""From word pieces to one vector for each word (dual triaffine, section 3.1)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.utils import scatter

from graphner.nn.basic import Dropout
from graphner.nn.encoder_attention import fast_attention

# Bounds the encoder's working memory when one sentence has very many windows.
_PIECES_AT_ONCE = 16_384


class PieceEncoder(nn.Module):
    """Runs a Hugging Face encoder over windows of pieces and max-pools each word's pieces.

    Shapes: input_ids (pieces,), window_lengths (windows,), piece_to_word (2, edges) -> (words, dim)
    """

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.dim = transformer.config.hidden_size
        self.pad_id = getattr(transformer.config, "pad_token_id", 0) or 0
        for parent in list(transformer.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Dropout:
                    setattr(parent, name, Dropout(child.p))

    def forward(
        self, input_ids: Tensor, window_lengths: Tensor, piece_to_word: Tensor, *, words: int, longest: int
    ) -> Tensor:
        real = torch.arange(longest, device=input_ids.device) < window_lengths.unsqueeze(1)
        rows = input_ids.new_full(real.shape, self.pad_id).masked_scatter(real, input_ids)
        step = max(_PIECES_AT_ONCE // longest, 1)
        with fast_attention(input_ids.device):
            states = [
                self.transformer(input_ids=ids, attention_mask=mask.long()).last_hidden_state
                for ids, mask in zip(rows.split(step), real.split(step), strict=True)
            ]
        slots = torch.nonzero_static(real.flatten(), size=len(input_ids)).squeeze(1)
        pieces = torch.cat(states).flatten(0, 1).index_select(0, slots[piece_to_word[0]])
        return scatter(pieces, piece_to_word[1], dim_size=words, reduce="max")


class PieceTable(nn.Module):
    """Like PieceEncoder, from the embedding table alone. Only the table's `owner` trains and saves it."""

    def __init__(self, transformer: Any, *, owner: bool, dropout: float = 0.0) -> None:
        super().__init__()
        if owner:
            self.transformer = transformer
        self.owner = owner
        self.table = transformer.get_input_embeddings
        self.dim = self.table().embedding_dim
        self.norm = nn.Sequential(nn.LayerNorm(self.dim), Dropout(dropout))
        # About the scale of an encoder's output.
        nn.init.constant_(self.norm.get_parameter("0.weight"), 0.5)

    def forward(
        self, input_ids: Tensor, window_lengths: Tensor, piece_to_word: Tensor, *, words: int, longest: int
    ) -> Tensor:
        pieces = self.table()(input_ids[piece_to_word[0]])
        pieces = self.norm(pieces if self.owner else pieces.detach())
        return scatter(pieces, piece_to_word[1], dim_size=words, reduce="max")


WordEncoder = PieceEncoder | PieceTable


class BiLSTM(nn.Module):
    """A bidirectional LSTM over each sentence, added to its input.

    Each direction reads rows that are padded at the end, so padding never reaches a word. Packed
    sequences would do the same but miss the fused CPU kernel.

    Shapes: words (words, in_dim), sentence (words,), ptr (sentences + 1,) -> (words, 2 * dim)
    """

    def __init__(self, in_dim: int, dim: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(in_dim, dim)
        self.leftward = nn.LSTM(in_dim, dim)
        self.skip = nn.Identity() if in_dim == 2 * dim else nn.Linear(in_dim, 2 * dim)

    def forward(self, words: Tensor, sentence: Tensor, ptr: Tensor, longest: int) -> Tensor:
        count = len(ptr) - 1
        index = torch.arange(len(words), device=words.device)
        directions = ((self.rightward, index - ptr[sentence]), (self.leftward, ptr[sentence + 1] - 1 - index))
        outputs = []
        for lstm, time in directions:
            slots = time * count + sentence
            padded = words.new_zeros(longest * count, words.size(1)).index_copy(0, slots, words)
            # Not every CPU has a bf16 LSTM kernel, and the recurrence gathers rounding error.
            with torch.autocast(words.device.type, enabled=False):
                states, _ = lstm(padded.view(longest, count, -1).to(next(lstm.parameters()).dtype))
            outputs.append(states.flatten(0, 1).index_select(0, slots))
        return self.skip(words) + torch.cat(outputs, dim=1)
