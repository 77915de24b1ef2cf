"""Writing a model folder, of translators or of styles."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from fairseq.data import FairseqDataset

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.folders import write_manifest
from fairseq_dual.inference.settings import Settings
from fairseq_dual.text.segmenter import copy_segmenters


def describe_model(
    folder: Path, data: DataFolder, settings: dict[Direction, Settings], **entries: object
) -> None:
    """Everything but the weights: dictionaries, segmenters and the manifest."""
    texts = copy_segmenters(data.path, folder, data.dictionaries)
    write_manifest(folder, **texts, **entries, directions=records_of(settings))


def records_of(settings: dict[Direction, Settings]) -> dict[str, object]:
    return {str(direction): asdict(own) for direction, own in settings.items()}


def longest_sentence(texts: Iterable[FairseqDataset]) -> int:
    """Models drop text from sources longer than any they learnt from, so those are split."""
    return max(int(np.max(text.sizes)) for text in texts)
