"""What a search is asked for, and what it returns."""

from dataclasses import dataclass

from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.text.vocabulary import PAD


@dataclass(frozen=True)
class SearchOptions:
    """Named as in `fairseq-generate`, but the default length limit follows the source."""

    beam: int = 4
    lenpen: float = 1.0
    max_len_a: float = 2.0
    max_len_b: int = 10
    min_len: int = 1
    unkpen: float = 0.0
    temperature: float = 1.0
    sampling: bool = False
    sampling_topk: int = -1
    end_penalty: float = 0.0  # nats off EOS, so that the beams go on
    repeat_penalty: float = 0.0  # nats off a token, for each time that its bigram has occurred
    max_length: int = 1 << 20  # with EOS: the limit of models that will read the hypotheses
    cuda_graphs: bool = True


@dataclass(frozen=True)
class Hypotheses:
    """K for each of B sentences, best first. One that was not found is empty and scores −∞."""

    tokens: Tensor  # [B, K, T], padded on the right
    token_scores: Tensor  # [B, K, T], log-probabilities
    scores: Tensor  # [B, K], with the length penalty
    count: int  # of tokens

    @property
    def sentences(self) -> Sentences:
        return Sentences(self.tokens.flatten(0, 1), self.count, group=self.tokens.size(1))

    @property
    def best(self) -> Sentences:
        return Sentences(self.tokens[:, 0])

    @property
    def lengths(self) -> Tensor:
        return (self.tokens != PAD).sum(dim=2)
