"""Rough transfers from counts alone, which give the generator something to start from."""

import math
import unicodedata

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.text.escaping import SPACE
from fairseq_dual.text.vocabulary import EOS, PAD

_LONGEST = 4  # symbols in a phrase
_NEIGHBOURS = 500  # so many frequent symbols are told apart as neighbours; the rest count as one
_DRAWS = 16  # phrases tried in each span
_PRIOR = 5  # added to each count, so that a rare symbol leans little

# A symbol's lean is log P(symbol | other style) − log P(symbol | own style), and a text's the sum.
_DONE = 1.0  # a sentence that leans so far needs no further swap
_ENOUGH = 4.0  # and gains nothing by leaning further than this
_REMOVAL = 0.5  # the extra reward for taking out what leans the wrong way
_COST = 2.0  # of each symbol that changes
_JITTER = 0.2


class PhraseSwap:
    """Puts in a phrase that the other style has between the same two neighbours.

    "the food was great ." may become "the food was not good ."
    """

    def __init__(self, corpora: list[Tensor], symbols: list[str]) -> None:
        """Each style's corpus is its sentences in a row."""
        counts = torch.stack([x.bincount(minlength=len(symbols)) for x in corpora]) + _PRIOR
        self.log_shares = (counts / counts.sum(dim=1, keepdim=True)).log()
        self.log_shares[:, : EOS + 1] = 0
        ranks = counts.sum(dim=0).argsort(descending=True, stable=True).argsort()
        self.neighbours = ranks.clamp(max=_NEIGHBOURS - 1)
        self.inside_word = torch.tensor(_continue_words(symbols), device=counts.device)
        keys, phrases = [], []
        for style, corpus in enumerate(corpora):
            spans, key = self._spans(corpus[None], corpus.new_tensor([style]))
            keys.append(key[key >= 0])
            phrases.append(spans[key >= 0].int())
        self.keys, order = torch.cat(keys).sort(stable=True)
        self.phrases = torch.cat(phrases)[order]

    def __call__(self, text: Sentences, styles: Tensor, others: Tensor, swaps: int) -> Sentences:
        """Each sentence gets one swap, and up to `swaps` until it leans toward its other style."""
        leans = self.log_shares[others] - self.log_shares[styles]
        tokens, rows = text.tokens, torch.arange(len(text), device=styles.device)
        for _ in range(swaps):
            swapped = self._swap(tokens[rows], others[rows], leans[rows])
            tokens = F.pad(tokens, (0, swapped.size(1) - tokens.size(1)), value=PAD)
            tokens = Sentences.closed_up(tokens.index_put((rows,), swapped)).tokens
            if not len(rows := (_lean(leans, tokens) < _DONE).nonzero()[:, 0]):
                break
        return Sentences(tokens)

    def _swap(self, tokens: Tensor, others: Tensor, leans: Tensor) -> Tensor:
        """The best of many swaps in each sentence [N, T], with gaps of PAD: [N, 2T + L]."""
        old, keys = self._spans(tokens, others)
        old = old[..., None, :]
        first, end = (torch.searchsorted(self.keys, keys + i)[..., None] for i in (0, 1))
        draws = torch.rand(*keys.shape, _DRAWS, device=keys.device) * (end - first)
        new = self.phrases[(first + draws.long()).clamp(max=len(self.keys) - 1)].long()

        lost = _lean(leans, old)
        after = _lean(leans, tokens)[:, None, None, None] - lost + _lean(leans, new)
        changed = torch.maximum((old != PAD).sum(dim=-1), (new != PAD).sum(dim=-1))
        gains = after.clamp(max=_ENOUGH) - _REMOVAL * lost - _COST * changed
        gains = (gains + _JITTER * torch.randn_like(gains)).masked_fill(first == end, -math.inf)
        gain, best = gains.flatten(1).max(dim=1)

        start, length, draw = torch.unravel_index(best, gains.shape[1:])
        phrase = new[torch.arange(len(tokens), device=best.device), start, length, draw]
        found = gain.isfinite()[:, None]
        offsets = torch.arange(tokens.size(1), device=best.device) - start[:, None]
        parts = (tokens, offsets < 0), (phrase, found), (tokens, offsets >= length[:, None] * found)
        return torch.cat([part.where(kept, PAD) for part, kept in parts], dim=1)

    def _spans(self, tokens: Tensor, styles: Tensor) -> tuple[Tensor, Tensor]:
        """At each start, the phrase of each length from 0 to L [N, T, L + 1, L], and its key.

        A key stands for a style and two neighbours. It is negative if the phrase would cut a word
        or pass its sentence's end.
        """
        padded = F.pad(F.pad(tokens, (1, 0), value=EOS), (0, _LONGEST), value=PAD)
        left, right = padded.unfold(1, _LONGEST + 2, 1).split([1, _LONGEST + 1], dim=2)
        within = torch.ones(_LONGEST + 1, _LONGEST, device=tokens.device).tril(-1).bool()
        phrases = right[..., None, :-1].where(within, PAD)
        keys = styles[:, None, None] * _NEIGHBOURS + self.neighbours[left]
        keys = keys * _NEIGHBOURS + self.neighbours[right]
        cuts = self.inside_word[right] | self.inside_word[right[..., :1]]
        return phrases, keys.masked_fill(cuts | (phrases == EOS).any(dim=3) | (right == PAD), -2)


def _lean(leans: Tensor, phrases: Tensor) -> Tensor:
    """For each row's leans [N, V], those of its phrases [N, ..., L]."""
    return leans.gather(1, phrases.flatten(1)).view_as(phrases).sum(dim=-1)


def _continue_words(symbols: list[str]) -> list[bool]:
    """A letter with no space before it does, unless its script is written without spaces."""
    spaced = any(symbol.startswith(SPACE) for symbol in symbols)
    return [
        spaced and symbol[0].isalpha() and unicodedata.east_asian_width(symbol[0]) != "W"
        for symbol in symbols
    ]
