"""What runs a model's networks. It sees only tokens, so the steps on text serve any engine."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fairseq_dual.direction import Direction
from fairseq_dual.errors import require

Tokens = list[int]  # a sentence, with its EOS

MAX_BEAM = 1000  # batches shrink as the beam grows, but not below one sentence
MAX_LENPEN = 10  # a length to a higher power may overflow

_END_PENALTY_STEPS = 7, 12  # source tokens; few steps, as each is batched apart


def end_penalty_share(source: Tokens) -> float:
    """Only long sentences end early: the penalty would pad a short phrase out."""
    return sum(len(source) >= least for least in _END_PENALTY_STEPS) / len(_END_PENALTY_STEPS)


@dataclass(frozen=True)
class Decoding:
    """Named as in `SearchOptions`."""

    beam: int
    lenpen: float
    max_len_a: float = 2.0
    end_penalty: float = 0.0  # of which each source gets its `end_penalty_share`
    repeat_penalty: float = 0.0
    max_len_b: int = 10
    sampling: bool = False  # only torch samples, as only its seed gives the same draws again
    sampling_topk: int = -1

    def __post_init__(self) -> None:
        require(self.beam <= MAX_BEAM, f"the beam and the n best can be at most {MAX_BEAM:,}")
        require(
            abs(self.lenpen) <= MAX_LENPEN,
            f"the length penalty must lie between -{MAX_LENPEN} and {MAX_LENPEN}",
        )


class Hypothesis(NamedTuple):
    tokens: Tokens
    score: float  # its log-probability less the penalties, over its length to the `lenpen`


class Engine(Protocol):
    name: str

    def search(
        self, direction: Direction, sources: list[Tokens], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        """At least one for each source, best first."""

    def log_probs(
        self, direction: Direction, sources: list[Tokens], targets: list[Tokens]
    ) -> list[float]:
        """log P(target | source)"""

    def fluency(self, lang: str, sentences: list[Tokens]) -> list[float]:
        """log P(sentence), or 0 if there is no language model."""
