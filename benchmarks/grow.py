"""grow.py MODEL OUT: a small model, rewritten at Transformer-base size to compute the same function.

It translates as well as the small one does, at the large one's cost, with no days of training.
Each state is repeated to the new width, and the further layers add next to nothing.
"""

import math
import re
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from fairseq import models
from fairseq.modules import SinusoidalPositionalEmbedding

from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.checkpoints.to_ctranslate2 import to_ctranslate2
from fairseq_dual.checkpoints.writing import write_stock_checkpoint
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.folders import ctranslate2_path, translator_path
from fairseq_dual.inference.model import languages_of
from fairseq_dual.text.vocabulary import PAD

LAYERS, WIDTH = 6, 512


def grown(checkpoint, source, target):
    """Takes the recipes' Transformers: pre-norm, with sinusoids and a tied output layer."""
    options, small = dict(checkpoint.model_options), checkpoint.weights
    width = options["encoder_embed_dim"]
    times = WIDTH // width
    for name in options:
        if re.fullmatch(r"(en|de)coder_(\w+_dim|attention_heads)", name):
            options[name] *= times
    for side in ("encoder", "decoder"):
        options |= {f"{side}_layers": LAYERS, f"{side}_learned_pos": True}
    task = Namespace(source_dictionary=source, target_dictionary=target)
    model = models.build_model(Namespace(**options), task).eval().requires_grad_(False)
    for name, weight in model.named_parameters():
        if "embed_positions" in name:
            waves = SinusoidalPositionalEmbedding.get_embedding(len(weight), width, PAD)
            weight.copy_(waves.tile(1, times))
        elif "embed_tokens" in name:
            weight.copy_(small[name].tile(1, times) / math.sqrt(times))
        elif name.startswith("decoder.layer_norm"):
            weight.copy_(small[name].tile(times) / math.sqrt(times))
        elif name in small:
            weight.copy_(small[name].tile([times] * weight.dim()) / times ** (weight.dim() - 1))
        elif re.search("out_proj|fc2", name):
            weight.mul_(1e-9)  # not 0, as CTranslate2 would keep one copy of equal weights
    return model, options


def main(folder, out):
    shutil.copytree(folder, out)
    langs = languages_of(out)
    dictionaries = DataFolder(out, langs).dictionaries
    for direction in (Direction(*langs), Direction(*langs).reverse):
        path, converted = translator_path(out, direction), ctranslate2_path(out, direction)
        checkpoint = Checkpoint(path)
        model, options = grown(checkpoint, *map(dictionaries.get, direction))
        write_stock_checkpoint(path, model, options, checkpoint.task_options)
        # As export chose for the small one.
        to_ctranslate2(
            model, converted, int8=b"weight_scale" in (converted / "model.bin").read_bytes()
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
