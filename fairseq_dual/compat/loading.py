"""Checkpoints load on every build, and never run code."""

import argparse
import ast
import os
import sys
from typing import Any
from unittest import mock

import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.trainer import Trainer

from fairseq_dual.errors import require

# fairseq keeps options in its checkpoints as a Namespace, and stock `--eval-bleu` adds NumPy
# values. All are plain containers.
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
    """Safe loading, even where a build of fairseq or the environment turns it off."""
    settings = {"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "0"}
    with mock.patch.dict(os.environ, settings):
        return _stock_load_checkpoint(*args, **kwargs)


def _resume(self: Trainer, *args: Any, **kwargs: Any) -> Any:
    """Each rank reads the file: what the first would broadcast does not pass safe loading."""
    self.cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True
    return _stock_resume(self, *args, **kwargs)


def _eval_data(text: str) -> Any:
    """fairseq passes options such as "[(512, 3)] * 20" to `eval`, also those of a checkpoint."""
    nodes = ast.walk(ast.parse(text.strip(), mode="eval"))
    require(
        not any(isinstance(node, ast.Name | ast.Attribute | ast.Call) for node in nodes),
        f"the option {text!r} is code, not plain data: use another checkpoint, or another value",
    )
    return eval(text, {"__builtins__": {}})


_stock_load_checkpoint = checkpoint_utils.load_checkpoint_to_cpu
checkpoint_utils.load_checkpoint_to_cpu = _load_checkpoint
_stock_resume = Trainer.load_checkpoint
Trainer.load_checkpoint = _resume
for _name, _module in list(sys.modules.items()):
    if _name.startswith("fairseq."):
        vars(_module)["eval"] = _eval_data
