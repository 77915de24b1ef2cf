"""Running the commands as users do, but in this process, which spares seconds of imports."""

import io
import json
import logging
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest import mock

import torch
from fairseq import checkpoint_utils

import fairseq_dual
from fairseq_dual.cli.main import main

PLUGIN = f"--user-dir {Path(fairseq_dual.__file__).parent}"
TASK = f"{PLUGIN} --task dual_translation"
QUICK = "--cpu --num-workers 0 --log-format json"
ADAM = "--optimizer fused_adam --adam-betas (0.9,0.98) --clip-norm 1 --no-epoch-checkpoints"
TRANSFORMER = (
    "--arch transformer --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 "
    "--decoder-embed-dim 32 --encoder-ffn-embed-dim 64 --decoder-ffn-embed-dim 64 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 --encoder-normalize-before "
    "--decoder-normalize-before --share-decoder-input-output-embed"
)
LSTM = "--arch lstm --encoder-embed-dim 32 --decoder-embed-dim 32 --decoder-out-embed-dim 32"
SUPERVISED = "--criterion label_smoothed_cross_entropy --label-smoothing 0.1"


def _call(function, stdin):
    stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)), encoding="utf-8")
    with mock.patch("sys.stdin", stream), redirect_stdout(io.StringIO(newline="")) as output:
        function()
    return output.getvalue()


def dual(arguments, stdin=b""):
    """`fairseq-dual`'s output."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    return _call(lambda: main(arguments.split()), stdin)


def fairseq(command, arguments, stdin=""):
    """`fairseq-COMMAND`'s output, followed by its log."""
    module = import_module(f"fairseq_cli.{command}")
    # fairseq keeps the best score and its patience in globals.
    vars(checkpoint_utils.save_checkpoint).clear()
    vars(import_module("fairseq_cli.train").should_stop_early).clear()
    log, root = io.StringIO(), logging.getLogger()
    handler = logging.StreamHandler(log)
    handler.setFormatter(logging.Formatter("%(name)s | %(message)s"))
    with (
        mock.patch.object(sys, "argv", [command, *arguments.split()]),
        mock.patch.object(root, "handlers", [handler]),
        mock.patch.object(module, "reset_logging", create=True),
    ):
        root.setLevel(logging.INFO)
        return _call(module.cli_main, stdin.encode()) + log.getvalue()


def train(data, save_dir, flags, task=f"{TASK} -s aa -t bb"):
    defaults = f"{QUICK} {ADAM} --lr 0.005 --batch-size 32 --batch-size-valid 200"
    if "--optimizer sgd" in flags:
        defaults = defaults.replace("--adam-betas (0.9,0.98)", "")
    return fairseq("train", f"{data} {task} --save-dir {save_dir} {defaults} {flags}")


def weights(path):
    saved = torch.load(path, weights_only=True)["model"]
    # Some fairseq builds save an uninitialised buffer, which only carries a dtype.
    return {name: x for name, x in saved.items() if not name.endswith("_float_tensor")}


def schedule(updates):
    return (
        f"--max-update {updates} --total-num-update {updates} --lr-scheduler polynomial_decay "
        "--validate-interval 1000 --save-interval 1000"
    )


def logged(output, tag):
    """The JSON records of `train`, `train_inner` or `valid`, with numbers for values."""
    return [
        {key.removeprefix(f"{tag}_"): float(x or "nan") for key, x in json.loads(line).items()}
        for line in re.findall(rf"^{tag} \| (\{{.*)", output, re.MULTILINE)
    ]


def generated(output, kind="D"):
    """The text of `fairseq-generate`'s lines of one kind, in the order of the data."""
    lines = re.findall(rf"^{kind}-(\d+)\t(?:\S+\t)?(.*)", output, re.MULTILINE)
    return [text for _, text in sorted(lines, key=lambda line: int(line[0]))]
