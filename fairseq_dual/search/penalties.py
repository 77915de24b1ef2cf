"""Two faults of weak translators that a search can lean against: ending early, and looping."""

from torch import Tensor

from fairseq_dual.search.types import SearchOptions
from fairseq_dual.text.vocabulary import EOS


def penalise(log_probs: Tensor, tokens: Tensor, last: Tensor, options: SearchOptions) -> None:
    """Lower log_probs [B, K, V] in place, given the beams' tokens [B, K, W] and last [B, K]."""
    if options.end_penalty:
        log_probs[..., EOS].sub_(options.end_penalty)
    if options.repeat_penalty:
        # Once for each time that the bigram has occurred, so that every loop ends.
        follows_last = (tokens[..., :-1] == last[..., None]).to(log_probs)
        log_probs.scatter_add_(2, tokens[..., 1:], -options.repeat_penalty * follows_last)
