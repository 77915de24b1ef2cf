"""log P(target | source) under any fairseq translator, or log P(target) under a language model."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from fairseq.models import BaseFairseqModel
from fairseq.models.lstm import LSTMDecoder
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models import lstm, transformer
from fairseq_dual.models.elmo import TwoWayDecoder
from fairseq_dual.models.output_layer import chosen_log_probs
from fairseq_dual.models.passes import run_pass


@dataclass(frozen=True)
class Scores:
    """Sums over each sentence's tokens, [N] in fp32."""

    log_probs: Tensor
    uniform: Tensor  # the same for a token drawn evenly from the vocabulary
    vocabulary: int

    def smoothed(self, epsilon: float) -> Tensor:
        """With fairseq's label smoothing, which spreads `epsilon` over the wrong tokens."""
        weight = epsilon * self.vocabulary / (self.vocabulary - 1)
        return (1 - weight) * self.log_probs + weight * self.uniform


def score(
    model: BaseFairseqModel, source: Sentences | None, target: Sentences, bos: int | None = None
) -> Scores:
    """Each source is encoded once, for the `target.group` sentences that translate it.

    `bos` is a token that a language model expects before everything else.
    """
    decoder = model.decoder
    if bos is None and transformer.is_plain_transformer(model):
        log_probs, uniform = run_pass(_score_transformer, model, source, target)
        return Scores(log_probs, uniform, len(decoder.output_projection.weight))

    if source is not None and lstm.is_plain_lstm(model):
        return score_states(lstm.decode(model, source, target), *lstm.output_layer(decoder), target)

    if isinstance(decoder, TwoWayDecoder):
        alone = Sentences(target.tokens, target.count)  # read backward, no prefix is shared
        a, b = (
            score_states(alone.packing.pack(states), decoder.embed_tokens.weight, None, alone)
            for states in decoder.states(alone.shifted)
        )
        return Scores((a.log_probs + b.log_probs) / 2, (a.uniform + b.uniform) / 2, a.vocabulary)

    inputs = target.shifted if bos is None else F.pad(target.shifted, (1, 0), value=bos)
    skipped = inputs.size(1) - target.tokens.size(1)
    context = {}
    if source is not None:
        net_input, places = source.as_net_input()
        context["encoder_out"] = model.encoder.reorder_encoder_out(
            model.encoder(**net_input), places.repeat_interleave(target.group)
        )
    if type(decoder) is LSTMDecoder and decoder.adaptive_softmax is None:
        states = decoder.extract_features(inputs, **context)[0][:, skipped:]
        return score_states(target.prefix_packing.pack(states), *lstm.output_layer(decoder), target)

    log_probs = model.get_normalized_probs(decoder(inputs, **context), log_probs=True)
    log_probs = log_probs[:, skipped:].float()
    chosen = log_probs.gather(2, target.tokens[..., None]).squeeze(2)
    return _sum_tokens(chosen, log_probs.mean(dim=2), target, log_probs.size(2))


def score_states(states: Tensor, weight: Tensor, bias: Tensor | None, target: Sentences) -> Scores:
    """Hypotheses that share a row may go on differently, so it scores all its group's tokens."""
    packing, group = target.prefix_packing, target.group
    siblings = target.tokens.unflatten(0, (-1, group)).mT.repeat_interleave(group, dim=0)
    chosen, means = chosen_log_probs(states, weight, bias, packing.pack(siblings))
    own = torch.arange(len(target), device=states.device)[:, None, None] % group
    chosen = packing.unpack(chosen).take_along_dim(own, dim=2).squeeze(2)
    return _sum_tokens(chosen, packing.unpack(means), target, len(weight))


def _score_transformer(
    model: BaseFairseqModel, source: Sentences | None, target: Sentences
) -> Tensor:
    encoded = None if source is None else transformer.encode(model.encoder, source)
    states = transformer.decode(model.decoder, target, source, encoded)
    scores = score_states(states, model.decoder.output_projection.weight, None, target)
    return torch.stack([scores.log_probs, scores.uniform])


def _sum_tokens(chosen: Tensor, means: Tensor, target: Sentences, vocabulary: int) -> Scores:
    log_probs, uniform = (x.masked_fill(~target.mask, 0).sum(dim=1) for x in (chosen, means))
    return Scores(log_probs, uniform, vocabulary)
