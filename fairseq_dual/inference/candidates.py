"""A sentence's possible translations, as the steps after the search see them."""

from dataclasses import dataclass

from fairseq_dual.inference.engine import Tokens


@dataclass(frozen=True)
class Candidate:
    text: str  # with its protected spans put back
    score: float = 0.0
    faults: int = 0  # that had to be mended
    # What the model read and wrote; nothing, if there was nothing to translate.
    source: Tokens | None = None
    target: Tokens | None = None

    @property
    def rank(self) -> tuple[int, float]:
        """The least is the best: whatever its score, one that needed mending comes later."""
        return self.faults, -self.score


Candidates = list[Candidate]  # of one sentence, best first
