"""The styles' text as fairseq batches."""

from typing import Any

import torch
from fairseq.data import ConcatDataset, LanguagePairDataset

from fairseq_dual.data.sentences import Batch, Sentences
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.names import Styles


def with_styles(batch: Batch, styles: Styles) -> tuple[Sentences, torch.Tensor]:
    """A training batch's sentences [N], and the numbers of their styles [N]."""
    text = Sentences.stacked([Sentences.sources_of(batch[style]) for style in styles])
    return text, torch.arange(len(text), device=text.tokens.device) * len(styles) // len(text)


class HeldOutText(LanguagePairDataset):
    """One style after another. A batch has each sentence's number of its style as "styles"."""

    def __init__(self, data: StyleFolder, split: str, wanted: set[str]) -> None:
        styles = sorted(wanted)
        text = ConcatDataset([data.text(split, style) for style in styles])
        super().__init__(text, text.sizes, data.dictionary, shuffle=False)
        sizes = torch.tensor(list(map(len, text.datasets)))
        self.styles = torch.tensor(list(map(data.styles.index, styles))).repeat_interleave(sizes)

    def collater(self, *args: Any, **kwargs: Any) -> Batch:
        batch = super().collater(*args, **kwargs)
        return batch and batch | {"styles": self.styles[batch["id"]]}
