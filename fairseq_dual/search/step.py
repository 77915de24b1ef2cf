"""One step of search. It works in place, with fixed shapes, and never asks the host anything."""

import math

import torch
from torch import Tensor

from fairseq_dual.search.beams import Beams
from fairseq_dual.search.networks import Decoder, logits
from fairseq_dual.search.penalties import penalise
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.text.vocabulary import EOS, PAD, UNK

Candidates = tuple[Tensor, Tensor, Tensor]  # [B, C] each: total score, parent beam, token


def step(decoder: Decoder, options: SearchOptions, beams: Beams, time: Tensor, span: int) -> None:
    """Extend the beams at position `time` [1], attending to the first `span` positions."""
    scores = logits(decoder, beams, time, span)
    if options.temperature != 1:
        scores /= options.temperature
    log_probs = scores.log_softmax(dim=2, dtype=torch.float32)
    log_probs[..., PAD].fill_(-math.inf)
    log_probs[..., UNK].sub_(options.unkpen)
    penalise(log_probs, beams.tokens, beams.last, options)
    ending = beams.scores + log_probs[..., EOS]
    log_probs[..., EOS].masked_fill_(time < options.min_len, -math.inf)
    choose = _sample if options.sampling else _best
    candidates = choose(options, beams.scores, log_probs)
    _finish(options, beams, time, candidates, ending)
    _continue(beams, time, candidates)


def _best(options: SearchOptions, scores: Tensor, log_probs: Tensor) -> Candidates:
    """The best 2K continuations, so that K are left even if K end."""
    vocabulary = log_probs.size(2)
    totals, flat = _topk(log_probs.add_(scores[..., None]).flatten(1), 2 * options.beam)
    return totals, flat // vocabulary, flat % vocabulary


def _topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`x.topk(k)`, but faster: they lie in the k blocks with the largest maxima."""
    width = math.gcd(x.size(1), 64)
    if x.size(1) < k * width:
        return x.topk(k)
    blocks = x.unflatten(1, (-1, width))
    best = blocks.amax(dim=2).topk(k, sorted=False).indices
    values, places = _inherit(blocks, best).flatten(1).topk(k)
    return values, best.gather(1, places // width) * width + places % width


def _sample(options: SearchOptions, scores: Tensor, log_probs: Tensor) -> Candidates:
    """One draw for each beam, by the Gumbel-max trick."""
    top = None
    if 0 < options.sampling_topk < log_probs.size(2):
        log_probs, top = log_probs.topk(options.sampling_topk)
    uniform = torch.rand_like(log_probs).clamp_(min=1e-20)
    drawn = (log_probs - uniform.log_().neg_().log_()).argmax(dim=2, keepdim=True)
    tokens = (drawn if top is None else top.gather(2, drawn)).squeeze(2)
    parents = torch.arange(options.beam, device=scores.device).expand_as(tokens)
    return scores + log_probs.gather(2, drawn).squeeze(2), parents, tokens


def _finish(
    options: SearchOptions, beams: Beams, time: Tensor, candidates: Candidates, ending: Tensor
) -> None:
    """As in fairseq, those of the best K candidates that end are kept, until there are K."""
    k = options.beam
    totals, parents, tokens = (x[:, :k] for x in candidates)
    # At its length limit, a sentence's only candidates are its beams, ended.
    at_limit = (time >= beams.limits)[:, None]
    forced_totals, forced_parents = ending.sort(dim=1, descending=True)
    totals, parents = forced_totals.where(at_limit, totals), forced_parents.where(at_limit, parents)

    ends = (at_limit | (tokens == EOS)) & (totals > -math.inf)
    places = (beams.found[:, None] + ends.cumsum(dim=1) - 1).masked_fill(~ends, k).clamp(max=k)
    new_tokens, new_scores = _extend(beams, time, (totals, parents, torch.full_like(tokens, EOS)))
    beams.found_tokens.scatter_(1, places[..., None].expand_as(new_tokens), new_tokens)
    beams.found_token_scores.scatter_(1, places[..., None].expand_as(new_scores), new_scores)
    beams.found_scores.scatter_(1, places, totals / (time + 1.0) ** options.lenpen)
    beams.found.add_(ends.sum(dim=1)).masked_fill_(at_limit[:, 0], k)


def _continue(beams: Beams, time: Tensor, candidates: Candidates) -> None:
    """The best K candidates that don't end become the beams."""
    k = beams.scores.size(1)
    going_on = (candidates[2] == EOS).byte().argsort(dim=1, stable=True)[:, :k]
    totals, parents, tokens = (x.gather(1, going_on) for x in candidates)
    new_tokens, new_scores = _extend(beams, time, (totals, parents, tokens))
    beams.tokens.copy_(new_tokens)
    beams.token_scores.copy_(new_scores)
    beams.ancestors.copy_(_inherit(beams.ancestors, parents))
    beams.state.copy_(_inherit(beams.state, parents))
    beams.last.copy_(tokens)
    beams.scores.copy_(totals.masked_fill(tokens == EOS, -math.inf))


def _extend(beams: Beams, time: Tensor, candidates: Candidates) -> tuple[Tensor, Tensor]:
    """The candidates written out: their tokens, and each token's score."""
    totals, parents, tokens = candidates
    gains = totals - beams.scores.gather(1, parents)
    return (
        _inherit(beams.tokens, parents).index_copy_(2, time, tokens[..., None]),
        _inherit(beams.token_scores, parents).index_copy_(2, time, gains[..., None]),
    )


def _inherit(history: Tensor, parents: Tensor) -> Tensor:
    return history.gather(1, parents[..., None].expand(-1, -1, history.size(2)))
