"""The baseline: our objective, as a careful fairseq user would write it from stock parts."""

import torch
from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.data.data_utils import collate_tokens
from fairseq.sequence_generator import SequenceGenerator

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.joint import evaluating
from fairseq_dual.translation import objective
from fairseq_dual.translation.criterion import DualReinforce
from fairseq_dual.translation.game_config import DualReinforceConfig

PAD, EOS = 1, 2


def log_probs(model, sources, targets, smoothing=0.0):
    """One batched forward pass. `sources` is None for a language model."""
    inputs = collate_tokens(targets, PAD, EOS, move_eos_to_beginning=True)
    target = collate_tokens(targets, PAD)
    if sources is None:
        output = model(inputs)
    else:
        tokens = collate_tokens(sources, PAD, left_pad=True)
        # The LSTM's encoder wants the longest first.
        lengths, order = (tokens != PAD).sum(dim=1).sort(descending=True)
        output, target = model(tokens[order], lengths, inputs[order]), target[order]
    lprobs = model.get_normalized_probs(output, log_probs=True)
    loss, _ = label_smoothed_nll_loss(lprobs, target, smoothing, ignore_index=PAD, reduce=False)
    totals = -loss.view(len(targets), -1).sum(dim=1)
    return totals if sources is None else totals[order.argsort()]


def rows(tokens):
    return list(tokens[tokens != PAD].split((tokens != PAD).sum(dim=1).tolist()))


@register_criterion("stock_dual", dataclass=DualReinforceConfig)
class StockDual(DualReinforce):
    """It shares our options, data and frozen language models, and none of our computation."""

    def play(self, model, direction, pairs, monolingual, update):
        k = self.cfg.dual_k
        f, g = model.of(direction), model.of(direction.reverse)
        s = [row for row in rows(monolingual["net_input"]["src_tokens"]) for _ in range(k)]
        with evaluating(f, g):
            limits = {"max_len_a": self.task.data.length_limit(direction), "max_len_b": 10}
            search = SequenceGenerator([f], f.decoder.dictionary, k, **limits)
            found = [h for hypotheses in search.generate([f], monolingual) for h in hypotheses]
            t = [h["tokens"] for h in found]
            lm = self.language_models[direction.target].model.to(next(f.parameters()))
            source, target = Sentences.from_list(s), Sentences.from_list(t)
            r1, r2 = log_probs(lm, None, t) / target.lengths, log_probs(g, t, s) / source.lengths
        forward = torch.stack([h["score"] for h in found]).view(-1, k)
        played, grouped = Sentences.from_list(s[::k]), Sentences.from_list(t, group=k)
        usual = self.task.data.usual_length(direction)
        trips = objective.RoundTrips(played, grouped, grouped, forward, usual)
        rewards = objective.Rewards.mixed(r1.view(-1, k), r2.view(-1, k), self.alpha)
        chosen = objective.best_of(trips, rewards)
        weights = r2[chosen].exp() * trips.plausible.flatten()[chosen]
        s, t = s[::k], [t[row] for row in chosen.tolist()]
        # A backward pass for each term, as in ours, so that only one graph is in memory.
        loss = -(weights * log_probs(f, s, t, self.eps)).sum()
        yield self.policy_weight * loss, 0, {}
        yield -log_probs(g, t, s, self.eps).sum(), 0, {}
        real = rows(pairs["net_input"]["src_tokens"]), rows(pairs["target"])
        loss = -log_probs(f, *real, self.eps).sum()
        size = monolingual["src_ntokens"] + pairs["ntokens"]
        yield loss, size, {"loss": loss.detach(), "sample_size": size, "ntokens": size}
