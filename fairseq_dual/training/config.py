"""The flags that both tasks have."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, List, Optional

from fairseq.dataclass import FairseqDataclass
from fairseq.dataclass.configs import FairseqConfig
from fairseq.utils import split_paths
from omegaconf import II, OmegaConf

from fairseq_dual.compat.training import root_config
from fairseq_dual.errors import require
from fairseq_dual.options import option
from fairseq_dual.training.device import unused_gpu

logger = logging.getLogger(__name__)

_FOR_TPUS, _NOT_JOINT = "is for TPUs: give --bf16-autocast", "can't train several networks as one"
_UNSUPPORTED = {
    "common": dict.fromkeys(["memory_efficient_bf16", "bf16"], _FOR_TPUS)
    | dict.fromkeys(["model_parallel_size", "quantization_config_path"], _NOT_JOINT),
    "distributed_training": dict.fromkeys(["pipeline_model_parallel", "zero_sharding"], _NOT_JOINT),
    "optimization": {"use_bmuf": _NOT_JOINT},
    "dataset": {"required_seq_len_multiple": "has no effect, as padding is not computed"},
}


@dataclass
class TaskConfig(FairseqDataclass):
    data: Optional[str] = option(None, "the data folder")
    source_lang: Optional[str] = option(None, "source language", argparse_alias="-s")
    target_lang: Optional[str] = option(None, "target language", argparse_alias="-t")
    eval_beam: int = option(4, "beam size for validation BLEU")
    bf16_autocast: bool = option(False, "compute in bfloat16, on a GPU or CPU that has it")
    no_cuda_graphs: bool = option(False, "search and train without replaying CUDA graphs")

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


def data_paths(cfg: TaskConfig) -> list[Path]:
    """Several are shards of the training data, taken in turn. The first has all the rest."""
    paths = list(map(Path, split_paths(str(cfg.data))))
    for path in paths:
        require(path.is_dir(), f"there is no data folder {path}")
    return paths


def longest_in_batch(cfg: TaskConfig, max_length: int, weight: int = 1) -> int:
    """The most tokens that a sentence may have, if it counts `weight` times."""
    return min(max_length, cfg.max_tokens // weight if cfg.max_tokens else max_length)


def refuse_options(options: object, defaults: object, reasons: dict[str, str]) -> None:
    for name, reason in reasons.items():
        is_default = str(getattr(options, name, None)) == str(getattr(defaults, name, None))
        require(is_default, f"--{name.replace('_', '-')} {reason}")


def require_shares(options: object, *names: str) -> None:
    for name in names:
        value = getattr(options, name) or 0
        require(0 <= value <= 1, f"--{name.replace('_', '-')} must be from 0 to 1")


def check_run(cfg: TaskConfig) -> None:
    run = root_config(cfg)
    if not run.common.cpu and (reason := unused_gpu()):
        logger.warning(reason)
    require(cfg.eval_beam >= 1, "--eval-beam must be at least 1")
    require(
        not (run.dataset.disable_validation and run.checkpoint.patience > 0),
        "--patience has no effect with --disable-validation",
    )
    for group, reasons in _UNSUPPORTED.items():
        refuse_options(run[group], OmegaConf.structured(FairseqConfig)[group], reasons)
    optimizer = run.optimizer._name
    require(
        not (run.common.memory_efficient_fp16 and optimizer in ("fused_adam", "muon")),
        f"--memory-efficient-fp16 would halve {optimizer}'s precision: give --optimizer adam",
    )
    if optimizer == "muon":
        run.common.fp16_no_flatten_grads = True  # or it would find no matrices
    require(
        str(run.distributed_training.ddp_backend) not in ("fully_sharded", "slowmo"),
        "this --ddp-backend can't hold these models: give pytorch_ddp or legacy_ddp",
    )
    require(
        not (cfg.bf16_autocast and (cfg.fp16 or cfg.amp)),
        "choose one of --bf16-autocast, --fp16 and --amp",
    )
