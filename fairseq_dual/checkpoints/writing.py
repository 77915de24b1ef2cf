"""Writing a model as a checkpoint that fairseq reads without this plugin."""

import io
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from fairseq.dataclass.configs import FairseqConfig
from fairseq.models import BaseFairseqModel
from omegaconf import OmegaConf

from fairseq_dual.checkpoints.flags import arguments_of

# Flags of the task or criterion that models read while they are built.
_BORROWED = {"_name", "arch", "max_source_positions", "max_target_positions", "tokens_per_sample"}


def write_stock_checkpoint(
    path: Path, model: BaseFairseqModel, model_options: dict[str, Any], task_options: dict[str, Any]
) -> None:
    """Only weights and what builds the model: no optimizer, and no paths of the training run."""
    options = dict(model_options)
    if "arch" in options:
        # With all its flags spelt out, our architecture is fairseq's own LSTM.
        name = "lstm" if options["arch"] == "rnnsearch" else options["arch"]
        flags = _architecture(options) | task_options
        options = _as_namespace(flags | {"arch": name, "_name": name})
    cfg: Any = OmegaConf.to_container(
        OmegaConf.structured(FairseqConfig), resolve=True, enum_to_str=True
    )
    state = {
        "args": None,
        "cfg": cfg | {"model": options, "task": task_options},
        "model": model.state_dict(),
        "optimizer_history": [{"optimizer_name": "", "lr_scheduler_state": {}, "num_updates": 0}],
        "extra_state": {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}},
    }
    torch.save(state, saved := io.BytesIO())  # torch's own error for a full disk does not say so
    path.write_bytes(saved.getbuffer())


def _architecture(flags: dict[str, Any]) -> dict[str, Any]:
    """The model's own flags, out of all that its run was given."""
    arguments, defaults = arguments_of(flags["arch"])
    names = {argument.dest for argument in arguments} | set(defaults) | _BORROWED
    own = {name: None if name.endswith("_path") else flags[name] for name in names & set(flags)}
    # The LSTM looks at the criterion to decide on an adaptive softmax.
    criterion = "adaptive_loss" if flags.get("criterion") == "adaptive_loss" else "cross_entropy"
    return dict(sorted(own.items())) | {"criterion": criterion, "task": "translation"}


def _as_namespace(options: dict[str, Any]) -> OrderedDict[str, Any]:
    """fairseq and CTranslate2 read these as attributes, but safe loading refuses a Namespace.

    An OrderedDict is the one plain container that torch restores with its attributes.
    """
    both = OrderedDict(options)
    vars(both).update(options)
    return both
