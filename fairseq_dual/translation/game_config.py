"""The flags of `--criterion dual_reinforce`."""

from dataclasses import dataclass
from typing import Optional

from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from omegaconf import II

from fairseq_dual.errors import require
from fairseq_dual.options import option
from fairseq_dual.training.config import require_shares

BASELINES = ChoiceEnum(["best", "none"])


@dataclass
class DualReinforceConfig(FairseqDataclass):
    source_lm: Optional[str] = option(None, "checkpoint of a language model for -s")
    target_lm: Optional[str] = option(None, "checkpoint of a language model for -t")
    via_lm: Optional[str] = option(None, "one for each language of --via, joined by commas")
    dual_alpha: Optional[float] = option(
        None, "weight of fluency in the reward; default: 0.4, or 0.005 with no baseline"
    )
    dual_k: int = option(4, "hypotheses for each sentence")
    reward_baseline: BASELINES = option(  # type: ignore[valid-type]
        "best", "best imitates the best of K hypotheses; none is the paper's REINFORCE"
    )
    policy_weight: Optional[float] = option(None, "default: 2, or 0.01 with no baseline")
    reconstruction_weight: float = option(1.0, "weight of the way back")
    supervised_weight: float = option(1.0, "weight of the pairs")
    real_share: float = option(0.5, "share of pairs among an update's sentences")
    final_real_share: float = option(0.0, "the share after --landing-updates")
    landing_updates: int = option(0, "updates over which the share decays; 0 keeps it")
    stop_reward: Optional[float] = option(None, "stop once the mean reward has risen to this")
    label_smoothing: float = option(0.1, "for every term; with no baseline, for the pairs alone")
    sentence_avg: bool = II("optimization.sentence_avg")


def check_game(cfg: DualReinforceConfig, has_pseudo_pairs: bool) -> None:
    require(cfg.dual_k >= 1, "--dual-k must be at least 1")
    require_shares(cfg, "dual_alpha", "real_share", "final_real_share", "label_smoothing")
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
    require(
        not has_pseudo_pairs or cfg.supervised_weight * max(cfg.real_share, cfg.final_real_share),
        "--pseudo-data has no effect at a --real-share or --supervised-weight of 0",
    )
    require(not cfg.sentence_avg, "--sentence-avg has no effect on the game: leave it out")
    alone = cfg.dual_k == 1 and str(cfg.reward_baseline) != "none"
    require(
        not (alone and cfg.policy_weight),
        "--policy-weight has no effect on one hypothesis: raise --dual-k",
    )
    if cfg.stop_reward is not None:
        require(
            cfg.real_share < 1 or (cfg.landing_updates and cfg.final_real_share < 1),
            "--stop-reward has no effect at a --real-share of 1, which never plays",
        )
        require(cfg.stop_reward < 0, "rewards are log-probabilities: give a --stop-reward below 0")
        require(
            not alone and cfg.policy_weight != 0,
            "--stop-reward has no effect without the policy term: stop with --patience",
        )
