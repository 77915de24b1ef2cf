"""What a model folder records of each direction. The defaults are for folders that lack it."""

from dataclasses import dataclass
from typing import Any

from fairseq_dual.inference.confidence import ConfidenceWeights
from fairseq_dual.inference.engine import Decoding
from fairseq_dual.inference.reranking import RerankWeights

BEAM = 4


@dataclass(frozen=True)
class Settings:
    longest_source: int  # tokens
    max_len_a: float
    beam: int = BEAM
    end_penalty: float = 0.0
    repeat_penalty: float = 0.5
    rerank: RerankWeights = RerankWeights()
    confidence: ConfidenceWeights = ConfidenceWeights()
    valid_bleu: tuple[float, ...] = ()  # without and with reranking

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Settings":
        weights: dict[str, Any] = {
            "rerank": RerankWeights(**record.get("rerank", {})),
            "confidence": ConfidenceWeights(**record.get("confidence", {})),
        }
        return cls(**record | weights)

    def decoding(self, beam: int, lenpen: float | None = None) -> Decoding:
        """A length penalty of the user's own stands in for all that was tuned."""
        if lenpen is None:
            return Decoding(beam, 1.0, self.max_len_a, self.end_penalty, self.repeat_penalty)
        return Decoding(beam, lenpen, self.max_len_a)
