"""The one module that knows how versions of fairseq, torch and NumPy differ."""

import argparse
import types

import numpy as np
import torch

# fairseq keeps options in its checkpoints as a Namespace, and stock `--eval-bleu` adds NumPy
# values. Allowing these plain containers keeps torch's safe loading on.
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

# NumPy 2 dropped `np.compat`, which `--sample-break-mode eos` and `--num-batch-buckets` read.
if not hasattr(np, "compat"):
    np.compat = types.SimpleNamespace(long=int)  # type: ignore[attr-defined]
