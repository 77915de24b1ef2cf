"""`--arch elmo_lm`: a language model that reads each sentence both ways (Peters et al. 2018)."""

from dataclasses import dataclass
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqDecoder, FairseqLanguageModel, register_model
from omegaconf import II
from torch import Tensor, nn

from fairseq_dual.errors import require
from fairseq_dual.options import option
from fairseq_dual.text.vocabulary import PAD


@dataclass
class ElmoConfig(FairseqDataclass):
    decoder_embed_dim: int = option(512, "width of the embeddings")
    decoder_hidden_size: int = option(512, "width of the LSTMs")
    decoder_layers: int = option(2, "LSTM layers in each direction")
    dropout: float = option(0.1, "dropout probability")
    sample_break_mode: Any = II("task.sample_break_mode")
    add_bos_token: bool = II("task.add_bos_token")


@register_model("elmo_lm", dataclass=ElmoConfig)
class Elmo(FairseqLanguageModel):
    @classmethod
    def build_model(cls, cfg: ElmoConfig, task: Any) -> "Elmo":
        require(
            str(cfg.sample_break_mode) == "eos" and not cfg.add_bos_token,
            "--arch elmo_lm reads whole sentences: give --sample-break-mode eos, "
            "and no --add-bos-token",
        )
        return cls(TwoWayDecoder(cfg, task.target_dictionary))


class TwoWayDecoder(FairseqDecoder):
    """Two LSTMs that share their embeddings, which are also the output layer."""

    def __init__(self, cfg: ElmoConfig, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        width, hidden, layers = cfg.decoder_embed_dim, cfg.decoder_hidden_size, cfg.decoder_layers
        self.embed_tokens = nn.Embedding(len(dictionary), width, PAD)
        nn.init.normal_(self.embed_tokens.weight, std=width**-0.5)
        between = cfg.dropout if layers > 1 else 0.0
        self.lstms = nn.ModuleList(
            nn.LSTM(width, hidden, layers, batch_first=True, dropout=between) for _ in range(2)
        )
        self.projections = nn.ModuleList(nn.Linear(hidden, width) for _ in range(2))
        self.dropout = nn.Dropout(cfg.dropout)

    def states(self, inputs: Tensor) -> list[Tensor]:
        """What each direction predicts each token from, [N, T, D], given EOS and the words.

        Both directions predict the sentence's end last, having read all of it.
        """
        words = (inputs != PAD).sum(dim=1, keepdim=True) - 1
        places = torch.arange(inputs.size(1), device=inputs.device).expand_as(inputs)
        backward_inputs = (words + 1 - places).where((places > 0) & (places <= words), places)
        backward_outputs = (words - 1 - places).where(places < words, places)
        forward, backward = self._read(0, inputs), self._read(1, inputs.gather(1, backward_inputs))
        return [forward, backward.gather(1, backward_outputs[..., None].expand_as(backward))]

    def _read(self, way: int, tokens: Tensor) -> Tensor:
        embedded = self.embed_tokens(tokens) * self.embed_tokens.embedding_dim**0.5
        hidden, _ = self.lstms[way](self.dropout(embedded))
        return self.projections[way](self.dropout(hidden))

    def forward(self, inputs: Tensor, **unused: Any) -> tuple[Tensor, None]:
        """The two directions' mean log-probabilities, so that fairseq's loss is their mean."""
        logits = (states @ self.embed_tokens.weight.T for states in self.states(inputs))
        forward, backward = (x.log_softmax(dim=2, dtype=torch.float32) for x in logits)
        return (forward + backward) / 2, None

    def get_normalized_probs(self, output: Any, log_probs: bool, sample: Any = None) -> Tensor:
        # Normalising their product would let each direction lean on the other's context.
        return output[0] if log_probs else output[0].exp()
