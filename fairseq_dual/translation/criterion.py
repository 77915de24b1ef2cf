"""`--criterion dual_reinforce`: two translators teach each other.

`round_trip` has steps 1 to 5 of the game, and the task's `training_terms` is step 6.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from fairseq.criterions import register_criterion
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_dual.checkpoints.language_model import LanguageModel
from fairseq_dual.data.sentences import Batch, Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require
from fairseq_dual.models.joint import JointModel, evaluating
from fairseq_dual.models.scoring import score
from fairseq_dual.search.choice import Searches
from fairseq_dual.search.types import Hypotheses, SearchOptions
from fairseq_dual.training.update import Term
from fairseq_dual.translation.annealing import SoftLanding, mix_of
from fairseq_dual.translation.diagnostics import copy_rates, same_symbols
from fairseq_dual.translation.game_config import DualReinforceConfig, check_game
from fairseq_dual.translation.monitor import Monitor
from fairseq_dual.translation.objective import Estimator, Imitation, Reinforce, RoundTrips
from fairseq_dual.translation.supervised import PackedCrossEntropy


@register_criterion("dual_reinforce", dataclass=DualReinforceConfig)
class DualReinforce(PackedCrossEntropy):
    """`play` trains. The inherited `forward`, the loss on real pairs, validates."""

    def __init__(self, cfg: DualReinforceConfig, task: FairseqTask) -> None:
        super().__init__(task, sentence_avg=False, label_smoothing=cfg.label_smoothing)
        self.cfg = cfg
        self.estimator: Estimator
        if str(cfg.reward_baseline) == "none":
            self.alpha, default_weight = _given(cfg.dual_alpha, 0.005), 0.01
            self.estimator = Reinforce(self.alpha)
        else:
            self.alpha = _given(cfg.dual_alpha, 0.4)
            default_weight = 2.0 if cfg.dual_k > 1 else 0.0  # one hypothesis has no rivals
            self.estimator = Imitation(self.alpha, cfg.label_smoothing)
        self.policy_weight = _given(cfg.policy_weight, default_weight)
        self.landing = SoftLanding(cfg.real_share, cfg.final_real_share, cfg.landing_updates)
        self.search = Searches(cuda_graphs=not task.cfg.no_cuda_graphs)
        self.language_models: dict[str, LanguageModel] = {}
        self.as_source: dict[Direction, Tensor] = {}

    def play(
        self, model: JointModel, direction: Direction, pairs: Batch, monolingual: Batch, update: int
    ) -> Iterator[Term]:
        """One direction's terms, one at a time, so that only one graph is in memory."""
        real, played = self.landing.split(pairs["nsentences"], update)
        if played:
            sentences = Sentences.sources_of(monolingual).subsample(played)
            yield from self.round_trip(model, direction, sentences)
        if real and self.cfg.supervised_weight:
            source = Sentences.sources_of(pairs).subsample(real)
            target = Sentences.targets_of(pairs).subsample(real)
            loss, size, log = self.supervised(model.of(direction), source, target)
            yield self.cfg.supervised_weight * loss, size, log | mix_of(pairs, real)

    def round_trip(self, model: JointModel, direction: Direction, s: Sentences) -> Iterator[Term]:
        *between, last = self.task.loop.way_back(direction)
        f, g, k = model.of(direction), model.of(last), self.cfg.dual_k

        # Step 1: K hypotheses t for each sentence s. In a longer loop they go on to g as u.
        found = self._translate(model, direction, s, k)
        t = u = found.sentences
        for leg in between:
            u = self._translate(model, leg, u, 1).sentences
        trips = RoundTrips(s, t, u, found.scores, self.task.data.usual_length(direction))

        rewards = None
        if self.policy_weight:
            # Step 2: fluency and reconstruction, without dropout.
            with evaluating(g):
                r1 = self._fluency(direction.target, t, next(g.parameters()).dtype)
                r2 = score(g, u, s.repeat(k)).log_probs
            # Step 3: their mix.
            rewards = self.estimator.rewards(trips, r1, r2)
            # Step 4: f learns to prefer the hypotheses with more reward.
            loss = self.policy_weight * self.estimator.policy_loss(f, trips, rewards)
            sums = {name: r.sum() for name, r in rewards._asdict().items()}
            yield loss, 0, {"loss": loss.detach()} | sums  # step 5 counts the sample size

        # Step 5: g learns to bring s back. Step 6 is the task's loop over directions.
        with torch.set_grad_enabled(self.cfg.reconstruction_weight > 0):
            loss, log_probs = self.estimator.reconstruction_loss(g, trips, rewards)
        nll = -log_probs.mean() * len(s)
        loss, size, log = self.term(self.cfg.reconstruction_weight * loss, nll, s)
        yield loss, size, log | self._diagnostics(direction, trips)

    def start(self, monitor: Monitor) -> None:
        """Check the options, and load the language models."""
        check_game(self.cfg, has_pseudo_pairs=bool(self.task.cfg.pseudo_data))
        self.monitor = monitor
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

    def see_update(self, direction: Direction, means: dict[str, float]) -> None:
        if means:
            length = means["length_ratio"] / self.task.data.usual_length(direction).ratio
            self.monitor.see_game(str(direction), means | {"length": length})

    @property
    def has_reached_reward(self) -> bool:
        return self.cfg.stop_reward is not None and self.monitor.reward >= self.cfg.stop_reward

    def _translate(self, model: JointModel, leg: Direction, s: Sentences, k: int) -> Hypotheses:
        lm = self.language_models.get(leg.target)
        limit = min(self.task.max_length, lm.max_length) if lm else self.task.max_length
        options = SearchOptions(k, max_len_a=self.task.data.length_limit(leg), max_length=limit)
        return self.search(model.of(leg), options)(s)

    def _fluency(self, lang: str, t: Sentences, dtype: torch.dtype) -> Tensor:
        if lang in self.language_models:
            return self.language_models[lang].log_probs(t, dtype)
        return torch.zeros(len(t), device=t.tokens.device)

    def _diagnostics(self, direction: Direction, trips: RoundTrips) -> dict[str, Tensor | float]:
        if direction not in self.as_source:
            source, target = (self.task.data.dictionaries[lang] for lang in direction)
            self.as_source[direction] = same_symbols(target, source).to(trips.s.tokens.device)
        return {
            "hypotheses": len(trips.t),
            "length_ratio": trips.length_ratios.sum(),
            "copy_rate": copy_rates(trips.s, trips.t, self.as_source[direction]).sum(),
            "repetition_rate": trips.repetition_rates.sum(),
        }


def _given(option: float | None, default: float) -> float:
    return default if option is None else option
