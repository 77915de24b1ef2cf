"""The flags of `--task dual_translation`."""

from dataclasses import dataclass
from typing import Any, List, Optional

from fairseq.dataclass import FairseqDataclass
from omegaconf import II

from fairseq_dual.compat.training import run_of
from fairseq_dual.data.schedules import Annealing
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.options import option

_PSEUDO_SHARE = 0.8
_ANNEAL_EPOCHS = 20


@dataclass
class TaskConfig(FairseqDataclass):
    """What style transfer has too."""

    data: Optional[str] = option(None, "the data folder")
    source_lang: Optional[str] = option(None, "source language", argparse_alias="-s")
    target_lang: Optional[str] = option(None, "target language", argparse_alias="-t")
    eval_beam: int = option(4, "beam size for validation BLEU")
    bf16_autocast: bool = option(False, "compute in bfloat16, on a GPU or CPU that has it")
    no_cuda_graphs: bool = option(False, "search without replaying CUDA graphs")

    # Settings of the run, which fairseq does not otherwise show a task.
    seed: int = II("common.seed")
    fp16: bool = II("common.fp16")
    amp: bool = II("common.amp")
    dataset_impl: Any = II("dataset.dataset_impl")
    train_subset: str = II("dataset.train_subset")
    max_tokens: Optional[int] = II("dataset.max_tokens")
    batch_size: Optional[int] = II("dataset.batch_size")
    max_epoch: int = II("optimization.max_epoch")
    max_update: int = II("optimization.max_update")
    update_freq: List[int] = II("optimization.update_freq")
    save_dir: str = II("checkpoint.save_dir")
    best_checkpoint_metric: str = II("checkpoint.best_checkpoint_metric")
    maximize_best_checkpoint_metric: bool = II("checkpoint.maximize_best_checkpoint_metric")


@dataclass
class DualTranslationConfig(TaskConfig):
    via: Optional[str] = option(None, "further languages, for a loop from -t back to -s")
    max_source_positions: int = option(1024, "most tokens in a source")
    max_target_positions: int = option(1024, "most tokens in a target")
    warm_start: Optional[str] = option(
        None, "a checkpoint of this task, or two translation checkpoints: -s to -t, then back"
    )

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
    run = run_of(cfg)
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
    require(
        not (cfg.warm_start and run.checkpoint.finetune_from_model),
        "--finetune-from-model would replace the weights of --warm-start: give one of them",
    )
    check_run(cfg)


def check_run(cfg: TaskConfig) -> None:
    run = run_of(cfg)
    require(cfg.eval_beam >= 1, "--eval-beam must be at least 1")
    require(
        not (run.dataset.disable_validation and run.checkpoint.patience > 0),
        "--patience has no effect with --disable-validation",
    )
    require(not run.common.bf16, "fairseq's --bf16 is for TPUs: give --bf16-autocast")
    require(
        str(run.distributed_training.ddp_backend) != "fully_sharded",
        "--ddp-backend fully_sharded can't hold these models: give pytorch_ddp or legacy_ddp",
    )
    require(
        not (cfg.bf16_autocast and (cfg.fp16 or cfg.amp)),
        "choose one of --bf16-autocast, --fp16 and --amp",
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
