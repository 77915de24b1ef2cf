"""`--criterion style_transfer`: the Style Transformer's losses."""

from dataclasses import dataclass
from itertools import chain

import torch
from fairseq.criterions import register_criterion
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require
from fairseq_dual.models.joint import evaluating
from fairseq_dual.options import option
from fairseq_dual.style.criterions.phrases import PhraseSwap
from fairseq_dual.style.criterions.turns import Losses, Transfers, Turns, TurnsConfig
from fairseq_dual.style.models.soft import SoftSentences, decode_softly, softmax, straight_through
from fairseq_dual.style.models.style_transformer import Conditional, StyleTransformer
from fairseq_dual.text.vocabulary import EOS, PAD

_LONGER = 3  # tokens by which a transfer may outgrow the longest text of its batch


@dataclass
class StyleTransferConfig(TurnsConfig):
    self_weight: float = option(0.25, "weight of the self-reconstruction loss")
    cycle_weight: float = option(0.5, "weight of the cycle loss")
    style_weight: float = option(1.0, "weight of the style loss")
    no_straight_through: bool = option(False, "pass on soft decoding's mixtures, as published")
    word_dropout: float = option(0.0, "share of symbols dropped before self-reconstruction")
    phrase_swaps: int = option(3, "most swaps in a rough transfer; 0 is as published")


@register_criterion("style_transfer", dataclass=StyleTransferConfig)
class StyleTransfer(Turns[StyleTransformer]):
    arch = StyleTransformer
    swap: PhraseSwap | None = None  # built on the device of the first batch

    def __init__(self, cfg: StyleTransferConfig, task: FairseqTask) -> None:
        super().__init__(cfg, task)
        require(cfg.word_dropout < 1, "--word-dropout must be below 1")

    def pretraining_losses(self, model: StyleTransformer, batch: Transfers) -> Losses:
        text, styles, others = batch
        given = text
        if self.cfg.phrase_swaps:
            # Half the rows restore the text from a rough transfer. The others imitate it.
            both = Sentences.stacked([text, self._rough(model, batch)])
            rows = torch.arange(len(text), device=styles.device)
            imitates = torch.randint_like(rows, 2).bool()
            given, text = (both.select(rows + len(rows) * x) for x in (~imitates, imitates))
            styles = others.where(imitates, styles)
        if self.cfg.word_dropout:
            given = drop_words(given, self.cfg.word_dropout)
        return {"self": (self.cfg.self_weight, model.nll(text, given, styles))}

    def generator_losses(self, model: StyleTransformer, batch: Transfers) -> Losses:
        text, styles, others = batch
        transferred = self.transfer(model, text, others)
        return self.pretraining_losses(model, batch) | {
            "cycle": (self.cfg.cycle_weight, model.nll(text, transferred, styles)),
            "style": (self.cfg.style_weight, model.discriminator.accepts(transferred, others)),
        }

    def discriminator_losses(self, model: StyleTransformer, batch: Transfers) -> Losses:
        text, styles, others = batch
        with evaluating(model.generator):
            reconstructed, transferred = (self.transfer(model, text, s) for s in (styles, others))
        discriminator = model.discriminator
        verdicts = [
            discriminator.accepts(text, styles),
            discriminator.accepts(reconstructed, styles),
            discriminator.rejects(transferred, others),
        ]
        if isinstance(discriminator, Conditional):
            verdicts.append(discriminator.rejects(text, others))
        return {"discriminator": (1.0, torch.stack(verdicts).mean(dim=0))}

    def transfer(self, model: StyleTransformer, text: Sentences, styles: Tensor) -> SoftSentences:
        steps = min(text.tokens.size(1) + _LONGER, *model.max_positions())
        weigh = softmax if self.cfg.no_straight_through else straight_through
        prompt = model.prompt(text, styles, styles)
        return decode_softly(model.generator, prompt, steps, self.cfg.soft_symbols, weigh)

    def _rough(self, model: StyleTransformer, batch: Transfers) -> Sentences:
        text, styles, others = batch
        if self.swap is None:
            data = self.task.data
            corpora = [styles.new_tensor(list(chain(*data.sample(s)))) for s in data.styles]
            self.swap = PhraseSwap(corpora, data.dictionary.symbols)
        swapped = self.swap(text, styles, others, self.cfg.phrase_swaps)
        return Sentences(swapped.tokens[:, : min(model.max_positions())])


def drop_words(text: Sentences, rate: float) -> Sentences:
    dropped = torch.rand_like(text.tokens, dtype=torch.float) < rate
    return Sentences.closed_up(text.tokens.masked_fill(dropped & (text.tokens != EOS), PAD))
