"""The flags of `--task dual_translation`."""

from dataclasses import dataclass
from typing import Optional

from fairseq_dual.compat.training import root_config
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.options import option
from fairseq_dual.text.segmenter import segmenter_names
from fairseq_dual.training.config import TaskConfig, data_paths, require_shares
from fairseq_dual.translation.annealing import Annealing

_PSEUDO_SHARE = 0.8
_ANNEAL_EPOCHS = 20


@dataclass
class DualTranslationConfig(TaskConfig):
    via: Optional[str] = option(None, "further languages, for a loop from -t back to -s")
    max_source_positions: int = option(1024, "most tokens in a source")
    max_target_positions: int = option(1024, "most tokens in a target")
    warm_start: Optional[str] = option(
        None, "a checkpoint of this task, or two translation checkpoints: -s to -t, then back"
    )

    share_directions: bool = option(False, "one set of weights for all directions")
    joined_share: float = option(0.0, "share of training pairs to which a second is joined")
    bpe_dropout: float = option(0.0, "rate at which merges fail in training pairs")

    pseudo_data: Optional[str] = option(None, "a folder of back-translated pairs")
    pseudo_share: Optional[float] = option(None, f"their share in epoch 1 ({_PSEUDO_SHARE})")
    anneal_step: Optional[float] = option(None, "how far the share falls after each epoch")
    anneal_epochs: Optional[int] = option(None, f"or: epochs until it is 0 ({_ANNEAL_EPOCHS})")

    eval_bleu: bool = option(False, "report BLEU in validation, which is the default")
    no_eval_bleu: bool = option(False, "report only the loss in validation")
    eval_bleu_remove_bpe: Optional[str] = option(
        None,
        "how to join subwords that `prepare` did not make; default: by the dictionary's markers",
        argparse_const="@@ ",
    )


def check_training(cfg: DualTranslationConfig, direction: Direction) -> None:
    run = root_config(cfg)
    metric, validated = cfg.best_checkpoint_metric, (direction, direction.reverse)
    known = ["loss", "bleu", *(f"{name}_{d}" for name in ("loss", "bleu") for d in validated)]
    require(
        metric in known or not metric.startswith(("loss", "bleu")),
        f"--best-checkpoint-metric {metric} is not logged: choose from {', '.join(known)}",
    )
    if metric.startswith(("loss", "nll_loss", "ppl")):
        require(
            not cfg.maximize_best_checkpoint_metric,
            f"--maximize-best-checkpoint-metric would keep the checkpoint with the worst {metric}: "
            "add --best-checkpoint-metric bleu",
        )
    if metric.startswith("bleu"):
        require(not cfg.no_eval_bleu, "--best-checkpoint-metric bleu can't go with --no-eval-bleu")
        require(
            cfg.maximize_best_checkpoint_metric,
            "--best-checkpoint-metric bleu would keep the worst checkpoint: "
            "add --maximize-best-checkpoint-metric",
        )
    require(
        not (cfg.no_eval_bleu and (cfg.eval_bleu or cfg.eval_bleu_remove_bpe)),
        "--eval-bleu and --eval-bleu-remove-bpe have no effect with --no-eval-bleu",
    )
    require_shares(cfg, "joined_share", "bpe_dropout")
    # In another dictionary, two symbols that spell a third may be two words.
    require(
        not cfg.bpe_dropout or segmenter_names(data_paths(cfg)[0]),
        "--bpe-dropout needs a data folder from `fairseq-dual prepare`",
    )
    require(
        not (cfg.warm_start and run.checkpoint.finetune_from_model),
        "--finetune-from-model would replace the weights of --warm-start: give one of them",
    )


def annealing_of(cfg: DualTranslationConfig) -> Annealing:
    share, step, epochs = cfg.pseudo_share, cfg.anneal_step, cfg.anneal_epochs
    if cfg.pseudo_data is None:
        require(
            (share, step, epochs) == (None, None, None),
            "--pseudo-share, --anneal-step and --anneal-epochs have no effect: add --pseudo-data",
        )
        return Annealing()
    share = _PSEUDO_SHARE if share is None else share
    require(0 <= share < 1, "--pseudo-share must be at least 0 and below 1")
    require(step is None or epochs is None, "give --anneal-step or --anneal-epochs, not both")
    require(step is None or step >= 0, "--anneal-step can't be negative")
    require(epochs is None or epochs >= 1, "--anneal-epochs must be at least 1")
    return Annealing(share, share / (epochs or _ANNEAL_EPOCHS) if step is None else step)
