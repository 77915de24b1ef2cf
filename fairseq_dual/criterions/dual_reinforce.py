"""`--criterion dual_reinforce`: two translators teach each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

import torch
from fairseq.criterions import register_criterion
from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from torch import Tensor

from fairseq_dual import objective
from fairseq_dual.criterions.diagnostics import copy_rates, repetition_rates, same_symbols
from fairseq_dual.criterions.supervised import PackedCrossEntropy, Term
from fairseq_dual.data.schedules import SoftLanding
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.data.streams import mix_of
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require
from fairseq_dual.models.language_model import LanguageModel
from fairseq_dual.models.scoring import score
from fairseq_dual.models.translators import Translators, inference
from fairseq_dual.options import option
from fairseq_dual.search.types import SearchOptions

BASELINES = ChoiceEnum(["standardised", "none"])


@dataclass
class DualReinforceConfig(FairseqDataclass):
    source_lm: Optional[str] = option(None, "checkpoint of a language model for -s")
    target_lm: Optional[str] = option(None, "checkpoint of a language model for -t")
    dual_alpha: float = option(0.005, "weight of fluency in the reward; the rest is reconstruction")
    dual_k: int = option(4, "hypotheses for each sentence")
    reward_baseline: BASELINES = option(  # type: ignore[valid-type]
        "standardised", "standardise per-token rewards among a sentence's K; none is as published"
    )
    policy_weight: Optional[float] = option(None, "default: 0.1, or 0.01 with no baseline")
    reconstruction_weight: float = option(1.0, "weight of the way back")
    supervised_weight: float = option(1.0, "weight of the pairs")
    real_share: float = option(0.5, "share of pairs among an update's sentences")
    final_real_share: float = option(0.0, "the share after --landing-updates")
    landing_updates: int = option(0, "updates over which the share decays; 0 keeps it")
    label_smoothing: float = option(0.1, "for the supervised and reconstruction terms")


@register_criterion("dual_reinforce", dataclass=DualReinforceConfig)
class DualReinforce(PackedCrossEntropy):
    """`play` trains. The inherited `forward`, the loss on real pairs, validates."""

    def __init__(self, cfg: DualReinforceConfig, task: Any) -> None:
        super().__init__(task, sentence_avg=False, label_smoothing=cfg.label_smoothing)
        _check(cfg)
        self.cfg = cfg
        self.as_published = str(cfg.reward_baseline) == "none"
        default_weight = 0.01 if self.as_published else 0.1
        self.policy_weight = default_weight if cfg.policy_weight is None else cfg.policy_weight
        self.landing = SoftLanding(cfg.real_share, cfg.final_real_share, cfg.landing_updates)
        self.language_models: dict[str, LanguageModel] = {}
        self.as_source: dict[Direction, Tensor] = {}

    def load_language_models(self) -> None:
        flags = {"--source-lm": self.cfg.source_lm, "--target-lm": self.cfg.target_lm}
        for lang, (flag, path) in zip(self.task.direction, flags.items(), strict=True):
            if path:
                self.language_models[lang] = LanguageModel(Path(path), self.task.data, lang)
            elif self.cfg.dual_alpha and self.policy_weight:
                raise UserError(f"give {flag}, a language model for {lang}, or --dual-alpha 0")

    def play(
        self,
        model: Translators,
        direction: Direction,
        pairs: dict[str, Any],
        monolingual: dict[str, Any],
        update: int,
    ) -> Iterator[Term]:
        """One direction's terms, one at a time, so that only one graph is in memory."""
        real, played = self.landing.split(pairs["nsentences"], update)
        if played:
            sentences = Sentences.sources_of(monolingual).thin(played)
            yield from self.round_trip(model, direction, sentences)
        if real and self.cfg.supervised_weight:
            source = Sentences.sources_of(pairs).thin(real)
            target = Sentences.targets_of(pairs).thin(real)
            loss, size, log = self.supervised(model.of(direction), source, target)
            yield self.cfg.supervised_weight * loss, size, log | mix_of(pairs, real)

    def round_trip(self, model: Translators, direction: Direction, s: Sentences) -> Iterator[Term]:
        cfg, k = self.cfg, self.cfg.dual_k
        f, g = model.of(direction), model.of(direction.reverse)

        # Step 1: K hypotheses t for each sentence s.
        t = self.task.search(f, self._search_options(direction))(s).sentences
        s_again = s.repeat(k)
        signs = self._signs(direction, s, t)

        if self.policy_weight:
            # Steps 2 and 3: the rewards, without dropout.
            with inference(g):
                r1 = self._fluency(direction.target, t, like=next(g.parameters()))
                r2 = score(g, t, s_again).log_probs
            if not self.as_published:
                r1, r2 = r1 / t.lengths, r2 / s_again.lengths
            r = objective.reward(r1, r2, cfg.dual_alpha)
            signs |= {"r1": r1, "r2": r2, "reward": r}
            r = r.view(-1, k) if self.as_published else objective.standardise(r.view(-1, k))

            # Step 4: f learns to prefer the hypotheses with more reward.
            there = score(f, s, t).log_probs.view(-1, k)
            loss = self.policy_weight * objective.policy_loss(r, there)
            yield loss, 0, {"loss": loss.detach()}

        # Step 5: g learns to bring s back.
        with torch.set_grad_enabled(cfg.reconstruction_weight > 0):
            back = score(g, t, s_again)
        smoothed = back.smoothed(0.0 if self.as_published else cfg.label_smoothing)
        loss = objective.reconstruction_loss(smoothed.view(-1, k), cfg.dual_alpha)
        loss, size, log = self.term(cfg.reconstruction_weight * loss, -back.log_probs.sum() / k, s)
        totals = {name: x.sum() for name, x in signs.items()}
        yield loss, size, log | totals | {"hypotheses": len(t)}

    def _search_options(self, direction: Direction) -> SearchOptions:
        judge = self.language_models.get(direction.target)
        limit = min(self.task.max_length, judge.max_length) if judge else self.task.max_length
        ratio = self.task.data.length_limit(direction)
        return SearchOptions(beam=self.cfg.dual_k, max_len_a=ratio, max_length=limit)

    def _fluency(self, lang: str, t: Sentences, like: Tensor) -> Tensor:
        if lang in self.language_models:
            return self.language_models[lang].log_probs(t, like)
        return torch.zeros(len(t), device=like.device)

    def _signs(self, direction: Direction, s: Sentences, t: Sentences) -> dict[str, Tensor]:
        if direction not in self.as_source:
            source, target = (self.task.data.dictionaries[lang] for lang in direction)
            self.as_source[direction] = same_symbols(target, source).to(s.tokens.device)
        return {
            "length_ratio": t.lengths.view(len(s), -1) / s.lengths[:, None],
            "copy_rate": copy_rates(s, t, self.as_source[direction]),
            "repetition_rate": repetition_rates(t),
        }


def _check(cfg: DualReinforceConfig) -> None:
    require(cfg.dual_k >= 1, "--dual-k must be at least 1")
    for name in ("dual_alpha", "real_share", "final_real_share", "label_smoothing"):
        require(0 <= getattr(cfg, name) <= 1, f"--{name.replace('_', '-')} must be from 0 to 1")
    for name in ("policy_weight", "reconstruction_weight", "supervised_weight", "landing_updates"):
        require((getattr(cfg, name) or 0) >= 0, f"--{name.replace('_', '-')} can't be negative")
    require(
        cfg.landing_updates > 0 or cfg.final_real_share == 0,
        "--final-real-share has no effect without --landing-updates",
    )
    require(
        cfg.supervised_weight > 0 or max(cfg.real_share, cfg.final_real_share) < 1,
        "a real share of 1 with --supervised-weight 0 leaves nothing to learn from",
    )
