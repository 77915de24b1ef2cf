"""The flags that both tasks have."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, List, Optional

from fairseq.dataclass import FairseqDataclass
from omegaconf import II

from fairseq_dual.compat.training import root_config
from fairseq_dual.errors import require
from fairseq_dual.options import option


@dataclass
class TaskConfig(FairseqDataclass):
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


def data_path(cfg: TaskConfig) -> Path:
    path = Path(str(cfg.data))
    require(path.is_dir(), f"there is no data folder {path}")
    return path


def check_run(cfg: TaskConfig) -> None:
    run = root_config(cfg)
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
