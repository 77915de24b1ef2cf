"""Dictionary indices to text that can be scored."""

from collections.abc import Callable

from fairseq.data import data_utils

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.text.segmenter import decode, segmenter_names
from fairseq_dual.text.vocabulary import EOS, UNK


class Detokenizer:
    def __init__(self, data: DataFolder, lang: str, remove_bpe: str | None = None) -> None:
        self.symbols = data.dictionaries[lang].symbols
        self.join: Callable[[list[str]], str] = decode
        if remove_bpe or lang not in segmenter_names(data.path):
            marker = remove_bpe or _marker(self.symbols)
            self.join = lambda symbols: data_utils.post_process(" ".join(symbols), marker)

    def __call__(self, indices: list[int], unknown: str = "UNKNOWN") -> str:
        return self.join([unknown if i == UNK else self.symbols[i] for i in indices if i != EOS])

    def reference(self, indices: list[int]) -> str:
        """An unknown word in a reference must not match one in a translation."""
        return self(indices, unknown="UNKNOWNREFERENCE")


def _marker(symbols: list[str]) -> str | None:
    """The subword convention of a dictionary from `fairseq-preprocess`."""
    uses = {
        "subword_nmt": sum(symbol.endswith("@@") for symbol in symbols),
        "sentencepiece": sum(symbol.startswith("▁") for symbol in symbols),
    }
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None
