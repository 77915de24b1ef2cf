"""Checkpoints load on every build, and never run code."""

import argparse
import ast
import builtins
import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.trainer import Trainer

from fairseq_dual.errors import require

_PURE = {"dict", "float", "int", "list", "range", "tuple"}  # what an option may call

# From torch 2.6 on, loading is safe by default. fairseq keeps options in its checkpoints as a
# Namespace, and stock `--eval-bleu` adds NumPy values. All are plain containers.
_NUMBERS = [np.dtype(name) for name in ("int32", "int64", "float32", "float64")]
torch.serialization.add_safe_globals(
    [
        argparse.Namespace,
        np.ndarray,
        np.dtype,
        np.zeros(0).__reduce__()[0],  # type: ignore[list-item]
        np.float64(0).__reduce__()[0],  # type: ignore[list-item]
        *(type(dtype) for dtype in _NUMBERS),
    ]
)


def _load_checkpoint(*args: Any, **kwargs: Any) -> Any:
    """Safe loading, even where conda-forge's 0.12.3 or the environment turns it off."""
    settings = {"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "0"}
    before = {name: os.environ[name] for name in settings.keys() & os.environ.keys()}
    os.environ.update(settings)
    try:
        return _stock_load_checkpoint(*args, **kwargs)
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


def _load_ensemble(filenames: list[str], *args: Any, **kwargs: Any) -> Any:
    """For another task's checkpoint, every version lists the missing weights, and no cause."""
    try:
        return _stock_load_ensemble(filenames, *args, **kwargs)
    except RuntimeError as error:
        require(
            not re.search(r'Unexpected key.*"translators\.', str(error)),
            f"{filenames[0]} needs --task dual_translation, and its own data folder",
        )
        raise


def _resume(self: Trainer, *args: Any, **kwargs: Any) -> Any:
    """Each rank reads the file: from torch 2.6 on, what the first broadcasts does not load."""
    self.cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True
    return _stock_resume(self, *args, **kwargs)


def _eval_data(text: str) -> Any:
    """Every version passes options such as "[(512, 3)] * 20" to `eval`, a checkpoint's too."""
    nodes = list(ast.walk(ast.parse(text.strip(), mode="eval")))
    require(
        not any(isinstance(node, ast.Attribute) for node in nodes)
        and all(node.id in _PURE for node in nodes if isinstance(node, ast.Name)),
        f"the option {text!r} is code, not plain data: use another checkpoint, or another value",
    )
    return eval(text, {"__builtins__": {name: getattr(builtins, name) for name in _PURE}})


_stock_load_checkpoint = checkpoint_utils.load_checkpoint_to_cpu
checkpoint_utils.load_checkpoint_to_cpu = _load_checkpoint
_stock_load_ensemble = checkpoint_utils.load_model_ensemble
checkpoint_utils.load_model_ensemble = _load_ensemble
_stock_resume = Trainer.load_checkpoint
Trainer.load_checkpoint = _resume
for _name, _module in list(sys.modules.items()):
    _file = _name.startswith("fairseq.") and getattr(_module, "__file__", None)
    if _file and _file.endswith(".py") and re.search(rb"[^\w.]eval\(", Path(_file).read_bytes()):
        vars(_module)["eval"] = _eval_data
