"""`--no-repeat-ngram-size` without fairseq's CUDA kernel."""

import math

import torch
from fairseq.ngram_repeat_block import NGramRepeatBlock
from torch import Tensor


def _no_repeat_ngram(
    self: NGramRepeatBlock, tokens: Tensor, lprobs: Tensor, bsz: int, beam_size: int, step: int
) -> Tensor:
    """From 0.12.2 on, fairseq looks for repeats of the padding, and so lets all through."""
    n = self.no_repeat_ngram_size
    if step < n:
        return lprobs
    ngrams = tokens[:, 1 : step + 1].unfold(1, n, 1)
    repeats = (ngrams[..., :-1] == tokens[:, None, step + 2 - n : step + 1]).all(dim=2)
    return lprobs.scatter_add_(1, ngrams[..., -1], torch.where(repeats, -math.inf, 0).to(lprobs))


NGramRepeatBlock._no_repeat_ngram = _no_repeat_ngram
