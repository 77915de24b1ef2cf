"""A self-contained folder that rewrites raw text: the model, its dictionary and segmenter."""

from argparse import Namespace
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from fairseq import models
from fairseq.data import Dictionary

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.inference.model import Model
from fairseq_dual.inference.stock_checkpoint import write_stock_checkpoint
from fairseq_dual.inference.trained import add_to_mean
from fairseq_dual.models.checkpoints import Checkpoint
from fairseq_dual.search.choice import build_search
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.models import cross_alignment, style_transformer  # noqa: F401
from fairseq_dual.style.models.restyler import Restyler
from fairseq_dual.style.names import directions, parse_styles
from fairseq_dual.text.segmenter import copy_segmenters

_WEIGHTS = "styles.pt"


def export_styles(data_path: Path, paths: list[Path], out: Path) -> None:
    """Several checkpoints are averaged."""
    first = Checkpoint(paths[0])
    require(first.task == "style_transfer", f"{first.path} is not from --task style_transfer")
    data = StyleFolder(data_path, parse_styles(first.task_options["styles"]))
    model = _build(first, data.dictionary)
    for count, path in enumerate(paths[1:], 2):
        other = Checkpoint(path)
        model.require_own(other.weights)
        add_to_mean(first.weights, other.weights, count, other, first)
    model.load_state_dict(first.weights)
    texts = {style: data.text("train", style) for style in data.styles}
    # A model drops words from text that is longer than any it learnt from, so that is split.
    longest = min(max(int(np.max(text.sizes)) for text in texts.values()), *model.max_positions())
    limits = {"longest_source": longest, "max_len_a": SearchOptions.max_len_a}
    with new_folder(out) as folder:
        segmenters = copy_segmenters(data.path, folder, data.styles)
        task = {"_name": "style_transfer", "data": ".", "styles": ",".join(data.styles)}
        write_stock_checkpoint(folder / _WEIGHTS, model, first.model_options, task)
        every = {str(direction): limits for direction in directions(data.styles)}
        write_manifest(folder, segmenters=segmenters, styles=data.styles, directions=every)


class StyleModel(Model):
    """An exported folder, whose styles stand where a translator's languages do."""

    @cached_property
    def _restyler(self) -> Restyler:
        dictionary = next(iter(self._data.dictionaries.values()))
        return _build(Checkpoint(self.folder / _WEIGHTS), dictionary).to(self._like)

    def _build_decoder(
        self, direction: Direction, options: SearchOptions, rerank: bool
    ) -> Callable[[Sentences], list[list[int]]]:
        require(not rerank, "--rerank is for translators, not styles")
        search = build_search(self._restyler.generator, options)
        return partial(self._restyler.rewrite, direction=direction, search=search)


def _build(checkpoint: Checkpoint, dictionary: Dictionary) -> Restyler:
    options = Namespace(**checkpoint.model_options)
    model = models.build_model(options, Namespace(target_dictionary=dictionary))
    model.load_state_dict(checkpoint.weights)
    return model.eval().requires_grad_(False)
