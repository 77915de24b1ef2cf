"""`--criterion cross_alignment`: reconstruct, and make transfers' states look like real text's."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from fairseq.criterions import register_criterion
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require
from fairseq_dual.models.scoring import score_states
from fairseq_dual.options import option
from fairseq_dual.style.criterions.turns import Losses, Transfers, Turns, TurnsConfig
from fairseq_dual.style.models.cross_alignment import CrossAlignment, Decoder

_TRUSTED = 1.2  # a discriminator with a higher loss has nothing to teach; chance is 1.39


@dataclass
class CrossAlignmentConfig(TurnsConfig):
    discriminator_steps: int = option(1, "updates in each of the discriminators' turns")
    generator_steps: int = option(1, "updates in each of the generator's turns")
    style_weight: float = option(1.0, "weight of the adversarial loss")
    gumbel_temperature: float = option(1.0, "of the softmax through which samples pass gradients")


class _States(NamedTuple):
    """The decoder's, [N, T, H] each."""

    forced: Tensor  # on the text itself
    free: Tensor  # on its transfer


@register_criterion("cross_alignment", dataclass=CrossAlignmentConfig)
class CrossAlignmentLosses(Turns[CrossAlignment]):
    arch = CrossAlignment

    def __init__(self, cfg: CrossAlignmentConfig, task: FairseqTask) -> None:
        super().__init__(cfg, task)
        require(cfg.gumbel_temperature > 0, "--gumbel-temperature must be above 0")

    def pretraining_losses(self, model: CrossAlignment, batch: Transfers) -> Losses:
        text, styles, others = batch
        encoder, decoder = model.generator.encoder, model.generator.decoder
        first = decoder.first_state(encoder.content(text, styles), styles)
        return _reconstruction(decoder, decoder.forced(first, text), text)

    def generator_losses(self, model: CrossAlignment, batch: Transfers) -> Losses:
        text, styles, others = batch
        states = self._states(model, batch)
        real = _verdicts(model, states.forced.detach(), text, styles)
        transferred = _verdicts(model, states.free, text, others)
        trusted = _mistakes(real, transferred).mean() < _TRUSTED
        return _reconstruction(model.generator.decoder, states.forced, text) | {
            "style": (self.cfg.style_weight, -F.logsigmoid(transferred) * trusted)
        }

    def discriminator_losses(self, model: CrossAlignment, batch: Transfers) -> Losses:
        text, styles, others = batch
        with torch.no_grad():
            states = self._states(model, batch)
        real = _verdicts(model, states.forced, text, styles)
        return {
            "discriminator": (1.0, _mistakes(real, _verdicts(model, states.free, text, others)))
        }

    def _states(self, model: CrossAlignment, batch: Transfers) -> _States:
        text, styles, others = batch
        decoder, content = model.generator.decoder, model.generator.encoder.content(text, styles)
        own, other = (decoder.first_state(content, s) for s in (styles, others))
        options = text.tokens.size(1), self.cfg.soft_symbols, self.cfg.gumbel_temperature
        return _States(decoder.forced(own, text), decoder.free(other, *options))


def _reconstruction(decoder: Decoder, states: Tensor, text: Sentences) -> Losses:
    outputs = decoder.output(text.packing.pack(states))
    return {
        "self": (1.0, -score_states(outputs, decoder.embed_tokens.weight, None, text).log_probs)
    }


def _verdicts(model: CrossAlignment, states: Tensor, text: Sentences, styles: Tensor) -> Tensor:
    """Each row's logit of being real, from its style's discriminator."""
    states = states * text.mask[..., None]
    logits = torch.zeros(len(text), device=styles.device)
    for style, discriminator in enumerate(model.discriminator):
        rows = (styles == style).nonzero()[:, 0]
        logits = logits.index_put((rows,), discriminator(states[rows]))
    return logits


def _mistakes(real: Tensor, transferred: Tensor) -> Tensor:
    return -F.logsigmoid(real) - F.logsigmoid(-transferred)
