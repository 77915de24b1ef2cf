"""The flags of `--task style_transfer`."""

import logging
from dataclasses import dataclass
from typing import Optional

from fairseq_dual.compat.training import root_config
from fairseq_dual.errors import require
from fairseq_dual.options import option
from fairseq_dual.training.config import TaskConfig

logger = logging.getLogger(__name__)


@dataclass
class StyleTaskConfig(TaskConfig):
    styles: Optional[str] = option(None, "the styles to train on, such as neg,pos")


def check_training(cfg: StyleTaskConfig) -> None:
    require(not (cfg.source_lang or cfg.target_lang), "training takes --styles, not -s and -t")
    require(
        not cfg.fp16,
        "--fp16 can't update a generator and a discriminator apart: give --amp or --bf16-autocast",
    )


def keep_best_by_score(cfg: StyleTaskConfig) -> None:
    """By fairseq's default, the loss, the best model would be one that only copies."""
    saving = root_config(cfg).checkpoint
    if saving.best_checkpoint_metric == "loss":
        logger.info("the best checkpoint is the one with the highest score")
        saving.best_checkpoint_metric = "score"
    require(
        saving.best_checkpoint_metric in ("score", "accuracy", "self_bleu"),
        "--best-checkpoint-metric takes score, accuracy or self_bleu",
    )
    saving.maximize_best_checkpoint_metric = True
