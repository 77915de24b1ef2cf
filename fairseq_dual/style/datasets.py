"""The styles' text as fairseq batches."""

from typing import Any

import torch
from fairseq.data import ConcatDataset, LanguagePairDataset

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.data.streams import Stream, as_pair_dataset
from fairseq_dual.data.training import ZippedStreams
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.names import Styles


def training_set(data: StyleFolder, split: str, max_length: int, seed: int) -> ZippedStreams:
    """Each batch has as many sentences of every style, so a smaller style is repeated."""
    streams = {}
    for style in data.styles:
        text = as_pair_dataset(data.text(split, style), None, (data.dictionary, data.dictionary))
        streams[style] = Stream(f"{style} sentences", text, max_length)
    return ZippedStreams(streams, seed)


def with_styles(batch: dict[str, Any], styles: Styles) -> tuple[Sentences, torch.Tensor]:
    """A training batch's sentences [N], and the numbers of their styles [N]."""
    text = Sentences.stacked([Sentences.sources_of(batch[style]) for style in styles])
    return text, torch.arange(len(text), device=text.tokens.device) * len(styles) // len(text)


class HeldOutText(LanguagePairDataset):
    """One style after another. A batch has each sentence's place in `styles` as "styles"."""

    def __init__(self, data: StyleFolder, split: str, styles: Styles) -> None:
        text = ConcatDataset([data.text(split, style) for style in styles])
        super().__init__(text, text.sizes, data.dictionary, shuffle=False)
        self.ends = torch.tensor(text.cumulative_sizes)

    def collater(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        batch = super().collater(*args, **kwargs)
        return batch and batch | {"styles": torch.bucketize(batch["id"], self.ends, right=True)}
