"""The state of a search: plain tensors, each with one row for each unfinished sentence."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from fairseq_dual.text.vocabulary import EOS, PAD


@dataclass(frozen=True)
class Beams:
    """B sentences with K beams, room for W steps, and a Transformer of L layers of width D.

    An LSTM has a `state` and no `cache`, and its `source` is the encoder's states [B, 1, S, D].
    """

    ids: Tensor  # [B] each sentence's place in the batch
    limits: Tensor  # [B] the step at which it must end
    source: Tensor  # [B, 2L, S, D] the encoder's keys and values, once for all K beams
    source_mask: Tensor  # [B, S]

    last: Tensor  # [B, K] the token that each beam reads next
    scores: Tensor  # [B, K] its total log-probability
    tokens: Tensor  # [B, K, W]
    token_scores: Tensor  # [B, K, W]

    # Keys and values stay where they were written. A beam attends to its ancestors' slots.
    cache: Tensor  # [B, 2L, W, K, D]
    ancestors: Tensor  # [B, K, W] a slot for each step so far, then −1
    state: Tensor  # [B, K, R] recurrent; a Transformer's R is 0

    # Finished hypotheses. Column K takes whatever is not wanted, so that shapes never vary.
    found: Tensor  # [B] how many
    found_tokens: Tensor  # [B, K + 1, W]
    found_token_scores: Tensor  # [B, K + 1, W]
    found_scores: Tensor  # [B, K + 1]

    @classmethod
    def start(
        cls, source: Tensor, mask: Tensor, state: Tensor, limits: Tensor, scores: Tensor
    ) -> "Beams":
        """Beams with initial `scores` [B, K], and no room yet."""
        size, k = scores.shape
        cached = 0 if state.size(2) else source.size(1)
        return cls(
            ids=torch.arange(size, device=limits.device),
            limits=limits,
            source=source,
            source_mask=mask,
            last=limits.new_full((size, k), EOS),
            scores=scores,
            tokens=limits.new_empty(size, k, 0),
            token_scores=scores.new_empty(size, k, 0),
            cache=source.new_empty(size, cached, 0, k, source.size(3)),
            ancestors=limits.new_empty(size, k, 0),
            state=state,
            found=limits.new_zeros(size),
            found_tokens=limits.new_empty(size, k + 1, 0),
            found_token_scores=scores.new_empty(size, k + 1, 0),
            found_scores=scores.new_full((size, k + 1), -math.inf),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def room(self) -> int:
        return self.tokens.size(2)

    @property
    def done(self) -> Tensor:
        return self.found >= self.scores.size(1)

    def with_room(self, room: int) -> "Beams":
        def widen(x: Tensor, fill: float | None) -> Tensor:
            shape = (*x.shape[:2], room, *x.shape[3:])
            wider = x.new_empty(shape) if fill is None else x.new_full(shape, fill)
            wider[:, :, : self.room] = x
            return wider

        return replace(
            self,
            tokens=widen(self.tokens, PAD),
            token_scores=widen(self.token_scores, 0),
            cache=widen(self.cache, None),
            ancestors=widen(self.ancestors, -1),
            found_tokens=widen(self.found_tokens, PAD),
            found_token_scores=widen(self.found_token_scores, 0),
        )

    def without_done(self, steps: int) -> "Beams":
        """Drop sentences by moving the last ones into their rows, which copies the least."""
        done = self.done
        left = len(self) - int(done.sum())
        holes, movers = done[:left].nonzero()[:, 0], (~done[left:]).nonzero()[:, 0] + left
        for x in vars(self).values() if len(holes) else ():
            used = x[:, :, :steps] if x is self.cache else x
            used[holes] = used.index_select(0, movers)
        return Beams(**{name: x[:left] for name, x in vars(self).items()})
