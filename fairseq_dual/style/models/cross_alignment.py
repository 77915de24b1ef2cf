"""`--arch cross_alignment` (Shen et al. 2017): a GRU autoencoder, and a CNN for each style."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from fairseq import models
from fairseq.data import Dictionary
from fairseq.modules import FairseqDropout
from torch import Tensor, nn

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.dropout import dropout
from fairseq_dual.style.models.base import StyleModel
from fairseq_dual.style.models.soft import SoftChoice
from fairseq_dual.text.vocabulary import EOS, PAD

_POSITIONS = 1024
_FILTER_WIDTHS = range(1, 6)
_PUBLISHED = {
    "embed_dim": (100, "width of the embeddings"),
    "content_dim": (500, "width of the state's content"),
    "style_dim": (200, "width of the state's style"),
    "filters": (128, "a discriminator's filters of each width"),
    "dropout": (0.5, "dropout rate"),
}


@models.register_model("cross_alignment")
class CrossAlignment(StyleModel):
    discriminator: nn.ModuleList

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        for name, (value, about) in _PUBLISHED.items():
            flag = "--" + name.replace("_", "-")
            parser.add_argument(flag, type=type(value), help=f"{about} (default: {value})")

    def __init__(self, options: Namespace, dictionary: Dictionary) -> None:
        super().__init__(options, dictionary)
        table = nn.Embedding(len(self.dictionary), options.embed_dim, PAD)
        nn.init.normal_(table.weight, std=options.embed_dim**-0.5)
        self.generator = models.FairseqEncoderDecoderModel(
            Encoder(options, self, table), Decoder(options, self, table)
        )
        self.discriminator = nn.ModuleList(Discriminator(options) for _ in self.styles)

    def prompt(self, text: Sentences, source: Tensor, target: Tensor) -> Sentences:
        return text.after(self.first_style + torch.stack([source, target], dim=1))


class _Recurrent(nn.Module):
    """A GRU whose first state is a style's vector beside a content's."""

    def __init__(self, options: Namespace, model: StyleModel, table: nn.Embedding) -> None:
        super().__init__(model.dictionary)  # type: ignore[call-arg]
        self.embed_tokens, self.first_style = table, model.first_style
        self.embed_styles = nn.Embedding(len(model.styles), options.style_dim)
        self.gru = nn.GRU(
            options.embed_dim, options.style_dim + options.content_dim, batch_first=True
        )
        self.dropout = FairseqDropout(options.dropout)

    def first_state(self, content: Tensor, styles: Tensor) -> Tensor:
        return torch.cat([self.embed_styles(styles).tanh(), content], dim=1)

    def run(self, vectors: Tensor, state: Tensor) -> Tensor:
        """The states [N, T, H] after embeddings [N, T, E], from a state [N, H]."""
        inputs = dropout(self.dropout, vectors * vectors.size(2) ** 0.5)
        return self.gru(inputs, state[None].contiguous())[0]

    def max_positions(self) -> int:
        return _POSITIONS


class Encoder(_Recurrent, models.FairseqEncoder):
    def content(self, text: Sentences, styles: Tensor) -> Tensor:
        """What is left of the text [N] without its style: [N, C]."""
        width = self.embed_styles.embedding_dim
        blank = self.embed_styles.weight.new_zeros(len(text), self.gru.hidden_size - width)
        # Read backward, a sentence's opening is freshest when the decoder needs it.
        steps = torch.arange(text.tokens.size(1), device=styles.device)
        backward = text.tokens.gather(1, (text.lengths[:, None] - 1 - steps).clamp(min=0))
        states = self.run(self.embed_tokens(backward), self.first_state(blank, styles))
        return states[torch.arange(len(text), device=styles.device), text.lengths - 1, width:]

    def forward(self, src_tokens: Tensor, **unused: Any) -> dict[str, Tensor]:
        tokens = Sentences.closed_up(src_tokens).tokens
        source, target = (tokens[:, :2] - self.first_style).T
        return {"content": self.content(Sentences(tokens[:, 2:]), source), "styles": target}

    def reorder_encoder_out(self, out: dict[str, Tensor], order: Tensor) -> dict[str, Tensor]:
        return {name: x[order] for name, x in out.items()}


class Decoder(_Recurrent, models.FairseqIncrementalDecoder):
    def __init__(self, options: Namespace, model: StyleModel, table: nn.Embedding) -> None:
        super().__init__(options, model, table)
        self.projection = nn.Linear(self.gru.hidden_size, options.embed_dim)

    def output(self, states: Tensor) -> Tensor:
        """What the embeddings multiply, to give logits."""
        return self.projection(dropout(self.dropout, states))

    def forced(self, first: Tensor, text: Sentences) -> Tensor:
        """The states [N, T, H] that predict the text's tokens."""
        return self.run(self.embed_tokens(text.shifted), first)

    def free(self, first: Tensor, steps: int, k: int, temperature: float) -> Tensor:
        """The states [N, T, H] of running on its own samples, with their softmax's gradient."""
        sample = partial(F.gumbel_softmax, tau=temperature, hard=True)
        choose = SoftChoice(self.embed_tokens.weight, k, sample)
        mixture, states = self.embed_tokens.weight[EOS].expand(len(first), -1), [first]
        for step in range(steps):
            if step:
                mixture = choose(self.output(states[-1]))[2]
            states.append(self.run(mixture[:, None], states[-1])[:, 0])
        return torch.stack(states[1:], dim=1)

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: dict[str, Tensor],
        incremental_state: dict[str, Any] | None = None,
    ) -> tuple[Tensor, None]:
        memory = {} if incremental_state is None else incremental_state
        if "state" in memory:
            state, prev_output_tokens = memory["state"], prev_output_tokens[:, -1:]
        else:
            state = self.first_state(**encoder_out)
        states = self.run(self.embed_tokens(prev_output_tokens), state)
        memory["state"] = states[:, -1]
        return F.linear(self.output(states), self.embed_tokens.weight), None

    def reorder_incremental_state(self, memory: dict[str, Any], order: Tensor) -> None:
        memory["state"] = memory["state"][order]


class Discriminator(nn.Module):
    """Tells a decoder's states on real text of one style from those of transfers into it."""

    def __init__(self, options: Namespace) -> None:
        super().__init__()
        width = options.style_dim + options.content_dim
        self.filters = nn.ModuleList(
            nn.Conv1d(width, options.filters, size, padding=size - 1) for size in _FILTER_WIDTHS
        )
        self.dropout = FairseqDropout(options.dropout)
        self.output = nn.Linear(len(self.filters) * options.filters, 1)

    def forward(self, states: Tensor) -> Tensor:
        """The logits [N] that states [N, T, H] are of real text."""
        peaks = [F.leaky_relu(conv(states.mT).amax(dim=2)) for conv in self.filters]
        return self.output(dropout(self.dropout, torch.cat(peaks, dim=1)))[:, 0].float()


@models.register_model_architecture("cross_alignment", "cross_alignment")
def published(options: Namespace) -> None:
    for name, (value, _) in _PUBLISHED.items():
        if getattr(options, name, None) is None:
            setattr(options, name, value)
