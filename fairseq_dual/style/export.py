"""A self-contained folder that rewrites raw text: the model, its dictionary and segmenter."""

from pathlib import Path

import numpy as np

from fairseq_dual.errors import require
from fairseq_dual.folders import new_folder
from fairseq_dual.inference.export import write_model_manifest
from fairseq_dual.inference.settings import Settings
from fairseq_dual.inference.stock_checkpoint import write_stock_checkpoint
from fairseq_dual.inference.trained import add_to_mean
from fairseq_dual.models.checkpoints import Checkpoint
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.style.engine import WEIGHTS, build_restyler
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.names import directions, parse_styles
from fairseq_dual.text.segmenter import copy_segmenters


def export_styles(data_path: Path, paths: list[Path], out: Path) -> None:
    """Several checkpoints are averaged."""
    first = Checkpoint(paths[0])
    require(first.task == "style_transfer", f"{first.path} is not from --task style_transfer")
    data = StyleFolder(data_path, parse_styles(first.task_options["styles"]))
    model = build_restyler(first, data.dictionary)
    for count, path in enumerate(paths[1:], 2):
        other = Checkpoint(path)
        model.require_own(other.weights)
        add_to_mean(first.weights, other.weights, count, other, first)
    model.load_state_dict(first.weights)
    texts = {style: data.text("train", style) for style in data.styles}
    # A model drops words from text that is longer than any it learnt from, so that is split.
    longest = min(max(int(np.max(text.sizes)) for text in texts.values()), *model.max_positions())
    settings = Settings(longest, SearchOptions.max_len_a)
    with new_folder(out) as folder:
        entries = copy_segmenters(data.path, folder, data.styles) | {"styles": data.styles}
        task = {"_name": "style_transfer", "data": ".", "styles": ",".join(data.styles)}
        write_stock_checkpoint(folder / WEIGHTS, model, first.model_options, task)
        write_model_manifest(folder, entries, dict.fromkeys(directions(data.styles), settings))
