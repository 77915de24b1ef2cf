"""Reading a data folder that holds styles."""

from pathlib import Path

import numpy as np
from fairseq.data import FairseqDataset

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.errors import UserError
from fairseq_dual.folders import read_manifest
from fairseq_dual.style.names import Styles
from fairseq_dual.text.segmenter import dictionary_path

_SAMPLE = 2_000_000  # tokens of a style, for statistics that more would hardly change


class StyleFolder(DataFolder):
    """Each style is stored as a language's monolingual text is, and all share one dictionary."""

    def __init__(self, path: Path, styles: Styles, dataset_impl: object = None) -> None:
        super().__init__(path, styles, dataset_impl)
        self.styles, self.dictionary = styles, self.dictionaries[styles[0]]
        self.language: str = read_manifest(path).get("language", "und")
        for style in styles:
            if self.dictionaries[style].symbols != self.dictionary.symbols:
                raise UserError(
                    f"{dictionary_path(path, style)} differs from dict.{styles[0]}.txt, but styles "
                    "share a dictionary: use `fairseq-dual prepare --styles`"
                )

    def text(self, split: str, style: str) -> FairseqDataset:
        if (found := self.side(split, style, None, style)) is None:
            raise UserError(f"{self.path} has no {split}.{style}-None.{style}.* files")
        return found

    def sample(self, style: str) -> list[list[int]]:
        """Training sentences, evenly spread."""
        text = self.text("train", style)
        count = min(len(text), int(_SAMPLE / np.mean(text.sizes)))
        rows = np.linspace(0, len(text) - 1, count, dtype=np.int64)
        return [text[row].tolist() for row in rows.tolist()]
