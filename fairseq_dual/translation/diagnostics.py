"""Signs that the game is collapsing: copied sources and looping output."""

import torch
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.text.vocabulary import EOS


def same_symbols(target: Dictionary, source: Dictionary) -> Tensor:
    """For each target index, the source index of the same symbol, or −1."""
    return torch.tensor([source.indices.get(symbol, -1) for symbol in target.symbols])


def copy_rates(source: Sentences, hypotheses: Sentences, as_source: Tensor) -> Tensor:
    """The share of each hypothesis's symbols that also stand in its source, [N]."""
    tokens = as_source[hypotheses.tokens].view(len(source), -1, 1)
    copied = (tokens == source.tokens[:, None]).any(dim=2).view_as(hypotheses.tokens)
    return _share(copied, hypotheses)


def repetition_rates(hypotheses: Sentences) -> Tensor:
    """The share of each hypothesis's symbols that complete a bigram it has used before, [N]."""
    bigrams = (hypotheses.shifted << 32) + hypotheses.tokens
    return _share((bigrams[:, :, None] == bigrams[:, None]).tril(-1).any(dim=2), hypotheses)


def _share(marked: Tensor, sentences: Sentences) -> Tensor:
    words = sentences.mask & (sentences.tokens != EOS)
    return (marked & words).sum(dim=1) / words.sum(dim=1).clamp(min=1)
