"""`--bpe dual`: the segmenters of a data or model folder, so that fairseq reads raw text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from fairseq.data.encoders import register_bpe
from fairseq.dataclass import FairseqDataclass
from fairseq.utils import split_paths
from omegaconf import II

from fairseq_dual.errors import UserError
from fairseq_dual.text.segmenter import Segmenter, decode


@dataclass
class SegmenterConfig(FairseqDataclass):
    data: Optional[str] = II("task.data")
    source_lang: Optional[str] = II("task.source_lang")


@register_bpe("dual", dataclass=SegmenterConfig)
class SegmenterBpe:
    def __init__(self, cfg: SegmenterConfig) -> None:
        if not (cfg.data and cfg.source_lang):
            raise UserError("--bpe dual needs a data or model folder, and -s")
        self.segmenter = Segmenter(Path(split_paths(cfg.data)[0]), cfg.source_lang)

    def encode(self, line: str) -> str:
        respelt = self.segmenter.form.respell(line.lstrip("\ufeff"))
        return " ".join(self.segmenter.encode(respelt))

    def decode(self, symbols: str) -> str:
        return decode(symbols.split())
