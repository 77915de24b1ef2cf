"""Stock models from a checkpoint's options and our dictionaries, without running its task."""

from argparse import Namespace
from typing import Any

from fairseq import models
from fairseq.data import Dictionary
from fairseq.models import BaseFairseqModel
from omegaconf import OmegaConf

import fairseq_dual.models.rnnsearch  # noqa: F401
from fairseq_dual.checkpoints.reading import Checkpoint, load_weights
from fairseq_dual.models.joint import Weights


def build_frozen(
    checkpoint: Checkpoint, source: Dictionary, target: Dictionary, weights: Weights | None = None
) -> BaseFairseqModel:
    options: Any = checkpoint.model_options
    # Models with a dataclass keep a nested config; the others keep the parsed flags.
    options = Namespace(**options) if "arch" in options else OmegaConf.create(options)
    task = Namespace(source_dictionary=source, target_dictionary=target, dictionary=target)
    model = models.build_model(options, task, from_checkpoint=True)
    load_weights(model, weights or checkpoint.weights, checkpoint.path)
    return model.eval().requires_grad_(False)
