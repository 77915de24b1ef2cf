"""`--criterion dual_reinforce`: two translators teach each other."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from fairseq.criterions import register_criterion
from torch import Tensor

from fairseq_dual import objective
from fairseq_dual.criterions.config import DualReinforceConfig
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
from fairseq_dual.search.types import Hypotheses, SearchOptions


@register_criterion("dual_reinforce", dataclass=DualReinforceConfig)
class DualReinforce(PackedCrossEntropy):
    """`play` trains. The inherited `forward`, the loss on real pairs, validates."""

    def __init__(self, cfg: DualReinforceConfig, task: Any) -> None:
        super().__init__(task, sentence_avg=False, label_smoothing=cfg.label_smoothing)
        self.cfg = cfg
        self.as_published = str(cfg.reward_baseline) == "none"
        alpha, weight = (0.005, 0.01) if self.as_published else (0.4, 2.0)
        self.alpha = alpha if cfg.dual_alpha is None else cfg.dual_alpha
        self.policy_weight = weight if cfg.policy_weight is None else cfg.policy_weight
        if cfg.dual_k == 1 and not self.as_published:
            self.policy_weight = 0.0  # one hypothesis has no others to be compared with
        self.landing = SoftLanding(cfg.real_share, cfg.final_real_share, cfg.landing_updates)
        self.language_models: dict[str, LanguageModel] = {}
        self.as_source: dict[Direction, Tensor] = {}

    def load_language_models(self) -> None:
        langs, via = self.task.loop.langs, self.cfg.via_lm
        paths = via.split(",") if via else [None] * len(langs[2:])
        require(len(paths) == len(langs[2:]), "give --via-lm one path for each language of --via")
        flags = [("--source-lm", self.cfg.source_lm), ("--target-lm", self.cfg.target_lm)]
        flags += [("--via-lm", path) for path in paths]
        for lang, (flag, path) in zip(langs, flags, strict=True):
            if path:
                self.language_models[lang] = LanguageModel(Path(path), self.task.data, lang)
            elif self.alpha and self.policy_weight:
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
        *between, last = self.task.loop.way_back(direction)
        f, g = model.of(direction), model.of(last)

        # Step 1: K hypotheses t for each sentence s. In a longer loop they go on to g as u.
        found = self._search(model, direction, s, k)
        t = u = found.sentences
        for leg in between:
            u = self._search(model, leg, u, 1).sentences
        signs = self._signs(direction, s, t)

        if self.policy_weight:
            # Steps 2 and 3: the rewards, without dropout.
            with inference(g):
                r1 = self._fluency(direction.target, t, like=next(g.parameters()))
                r2 = score(g, u, s.repeat(k)).log_probs
            if not self.as_published:
                r1, r2 = r1 / t.lengths, r2 / s.repeat(k).lengths
            r = objective.reward(r1, r2, self.alpha).view(-1, k)
            signs |= {"r1": r1, "r2": r2, "reward": r}

            # Step 4: f learns to prefer the hypotheses with more reward.
            if self.as_published:
                loss = objective.policy_loss(r, score(f, s, t).log_probs.view(-1, k))
            else:
                repetition = signs["repetition_rate"].view(-1, k) - repetition_rates(s)[:, None]
                length = signs["length_ratio"] / self.task.data.length_ratio(direction)
                chosen = objective.best_of(r, found.scores, repetition, length)
                there = score(f, s, t.select(chosen)).smoothed(cfg.label_smoothing)
                loss = objective.imitation_loss(r2[chosen], there)
            loss = self.policy_weight * loss
            yield loss, 0, {"loss": loss.detach()}

        # Step 5: g learns to bring s back.
        with torch.set_grad_enabled(cfg.reconstruction_weight > 0):
            if self.as_published:
                back = score(g, u, s.repeat(k))
                loss = objective.reconstruction_loss(back.log_probs.view(-1, k), self.alpha)
            else:
                back = score(g, u.select(chosen) if self.policy_weight else u.one_in(k), s)
                loss = -back.smoothed(cfg.label_smoothing).sum()
        nll = -back.log_probs.mean() * len(s)
        loss, size, log = self.term(cfg.reconstruction_weight * loss, nll, s)
        totals = {name: x.sum() for name, x in signs.items()}
        yield loss, size, log | totals | {"hypotheses": len(t)}

    def _search(self, model: Translators, leg: Direction, s: Sentences, k: int) -> Hypotheses:
        judge = self.language_models.get(leg.target)
        limit = min(self.task.max_length, judge.max_length) if judge else self.task.max_length
        options = SearchOptions(k, max_len_a=self.task.data.length_limit(leg), max_length=limit)
        return self.task.search(model.of(leg), options)(s)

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
