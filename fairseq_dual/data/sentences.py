"""A batch of sentences, and its layout without padding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from fairseq_dual.text.vocabulary import EOS, PAD

Batch = dict[str, Any]  # as fairseq collates it


@dataclass(frozen=True)
class Packing:
    """Maps a padded grid [N, T] to the M rows that are worth computing, and back."""

    cells: Tensor  # [M]: the flat cell that each row stands for
    rows: Tensor  # [N, T]: each cell's row; any row will do for padding

    def pack(self, grid: Tensor) -> Tensor:
        """[N, T, ...] to [M, ...]"""
        return grid.flatten(0, 1).index_select(0, self.cells)

    def unpack(self, packed: Tensor) -> Tensor:
        """[M, ...] to [N, T, ...]"""
        return packed.index_select(0, self.rows.flatten()).unflatten(0, self.rows.shape)

    @property
    def positions(self) -> Tensor:
        return self.cells % self.rows.size(1)


@dataclass(frozen=True)
class Sentences:
    tokens: Tensor  # [N, T]: each sentence ends with EOS and is padded on the right
    known_count: int | None = None  # of tokens; knowing it spares a wait for the GPU
    group: int = 1  # so many rows in a row are translations of one source

    @classmethod
    def from_list(cls, sentences: list[Tensor], group: int = 1) -> "Sentences":
        tokens = pad_sequence(sentences, batch_first=True, padding_value=PAD).long()
        return cls(tokens, sum(map(len, sentences)), group)

    @classmethod
    def sources_of(cls, batch: Batch) -> "Sentences":
        """The source side of a fairseq batch, which may be padded on the left."""
        tokens = batch["net_input"]["src_tokens"]
        return cls(_move_to_front(tokens, tokens != PAD), batch.get("src_ntokens"))

    @classmethod
    def closed_up(cls, tokens: Tensor) -> "Sentences":
        """From tokens [N, T] with PAD anywhere."""
        kept = tokens != PAD
        return cls(_move_to_front(tokens, kept)[:, : int(kept.sum(dim=1).max())])

    @classmethod
    def stacked(cls, batches: list["Sentences"]) -> "Sentences":
        columns = pad_sequence([batch.tokens.T for batch in batches], padding_value=PAD)
        return cls(columns.flatten(1).T.contiguous(), sum(batch.count for batch in batches))

    @classmethod
    def targets_of(cls, batch: Batch) -> "Sentences":
        return cls(batch["target"], batch["ntokens"])

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def mask(self) -> Tensor:
        return self.tokens != PAD

    @cached_property
    def lengths(self) -> Tensor:
        return self.mask.sum(dim=1)

    @cached_property
    def count(self) -> int:
        return int(self.lengths.sum()) if self.known_count is None else self.known_count

    @cached_property
    def shifted(self) -> Tensor:
        """What a decoder reads while it predicts `tokens`."""
        shifted = self.tokens.roll(1, dims=1)
        shifted[:, 0].fill_(EOS)
        return shifted.masked_fill(~self.mask, PAD)

    @cached_property
    def packing(self) -> Packing:
        """One row for each token."""
        return _packing(self.mask, self.count)

    @cached_property
    def prefix_packing(self) -> Packing:
        """One row for each distinct prefix in a group: beam hypotheses mostly start alike."""
        if self.group == 1:
            return self.packing
        inputs = self.shifted.unflatten(0, (-1, self.group))
        differences = (inputs[:, :, None] != inputs[:, None]).cumsum(dim=-1)
        owners = differences.clamp(max=1).argmin(dim=2)  # the first sibling with this prefix
        is_owner = owners == torch.arange(self.group, device=inputs.device)[:, None]
        computed = self.mask & is_owner.flatten(0, 1)
        own = _packing(computed, int(computed.sum()))
        return Packing(own.cells, own.rows.view_as(owners).gather(1, owners).flatten(0, 1))

    def embedded(self, table: nn.Embedding) -> Tensor:
        """[M, D], in the rows of `packing`."""
        return table(self.packing.pack(self.tokens))

    def after(self, prefix: Tensor) -> "Sentences":
        """With the tokens [N, P] in front."""
        return Sentences(torch.cat([prefix, self.tokens], dim=1), self.count + prefix.numel())

    def to(self, device: torch.device) -> "Sentences":
        return Sentences(self.tokens.to(device), self.known_count, self.group)

    def repeat(self, times: int) -> "Sentences":
        return Sentences(self.tokens.repeat_interleave(times, dim=0), self.count * times)

    def select(self, rows: Tensor) -> "Sentences":
        return Sentences(self.tokens[rows])

    def subsample(self, keep: int) -> "Sentences":
        """So many rows, evenly spread, as batches are sorted by length."""
        if keep >= len(self):
            return self
        return self.select(torch.arange(keep, device=self.tokens.device) * len(self) // keep)

    def one_per_group(self, size: int) -> "Sentences":
        """A row of each `size` in a row: the first of the first, the second of the next…"""
        groups = torch.arange(len(self) // size, device=self.tokens.device)
        return self.select(groups * size + groups % size)

    def as_net_input(self) -> tuple[dict[str, Tensor], Tensor]:
        """As stock encoders need it (longest first, padded on the left), and each row's place."""
        lengths, order = self.lengths.sort(descending=True, stable=True)
        tokens = _move_to_front(self.tokens, ~self.mask)[order, -int(lengths[0]) :]
        return {"src_tokens": tokens, "src_lengths": lengths}, order.argsort()

    def tolist(self) -> list[list[int]]:
        rows = zip(self.tokens.tolist(), self.lengths.tolist(), strict=True)
        return [row[:length] for row, length in rows]


def _move_to_front(tokens: Tensor, chosen: Tensor) -> Tensor:
    return tokens.gather(1, chosen.byte().argsort(dim=1, descending=True, stable=True))


def _packing(mask: Tensor, count: int) -> Packing:
    flat = mask.flatten()
    cells = flat.byte().argsort(descending=True, stable=True)[:count]
    return Packing(cells, (flat.cumsum(dim=0) - 1).view_as(mask))
