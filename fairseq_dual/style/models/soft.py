"""Soft decoding: a sentence of weighted symbols, which gradients can pass through."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from fairseq.modules import MultiheadAttention
from torch import Tensor, nn

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models import transformer
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.style.models.stepwise import SteppedLinear, SteppedLookup, autocasted, for_steps
from fairseq_dual.text.vocabulary import EOS, PAD

Weigh = Callable[[Tensor], Tensor]  # logits [N, K], the highest first, to weights [N, K]


def softmax(logits: Tensor) -> Tensor:
    return logits.softmax(dim=1)


def straight_through(logits: Tensor) -> Tensor:
    """The likeliest symbol alone, with the softmax's gradient.

    A mixture can fool a discriminator with a trace of a word that search would never write.
    """
    weights = softmax(logits)
    return weights - weights.detach() + torch.eye(1, logits.size(1), device=logits.device)


@dataclass(frozen=True, kw_only=True)
class SoftSentences(Sentences):
    """Its `tokens` are the likeliest symbols, up to the first EOS. Encoders read the mixture."""

    symbols: Tensor  # [N, T, K], the likeliest first
    weights: Tensor  # [N, T, K]

    @classmethod
    def of(cls, symbols: Tensor, weights: Tensor) -> "SoftSentences":
        ends = symbols[..., 0] == EOS
        tokens = symbols[..., 0].masked_fill(ends.cumsum(dim=1) > ends, PAD)
        return cls(tokens, symbols=symbols, weights=weights)

    def embedded(self, table: nn.Embedding) -> Tensor:
        symbols, weights = self.packing.pack(self.symbols), self.packing.pack(self.weights)
        return F.embedding_bag(symbols, table.weight, mode="sum", per_sample_weights=weights)

    def after(self, prefix: Tensor) -> "SoftSentences":
        symbols = prefix[..., None].expand(-1, -1, self.symbols.size(2))
        evenly = self.weights.new_full(symbols.shape, 1 / symbols.size(2))
        return SoftSentences(
            **vars(Sentences.after(self, prefix)),
            symbols=torch.cat([symbols, self.symbols], dim=1),
            weights=torch.cat([evenly, self.weights], dim=1),
        )


class SoftChoice:
    """The output layer and the next input, for a decoder whose one embedding table serves both.

    The softmax spans the `k` likeliest symbols. So the whole table is multiplied once a step,
    with no gradient, where a full softmax and its gradient would multiply it six times.
    """

    def __init__(self, table: Tensor, k: int, weigh: Weigh) -> None:
        self.k, self.weigh = min(k, len(table) - 1), weigh
        self.vectors, self.frozen = SteppedLookup(table), autocasted(table.detach())

    def __call__(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For states [N, D]: symbols [N, K], their weights [N, K], and their mixture [N, D]."""
        with torch.no_grad():
            logits = F.linear(states, self.frozen)
            logits[:, PAD] = -math.inf
            symbols = logits.float().topk(self.k).indices
        vectors = self.vectors(symbols)
        weights = self.weigh((vectors * states[:, None]).sum(dim=2))
        return symbols, weights, (vectors * weights[..., None]).sum(dim=1)


class _Attention:
    """A decoder's attention, for one new state [N, D] at each step.

    Unlike the search's cache, it is never written in place, so that gradients can pass.
    """

    def __init__(self, model: EncoderDecoder, source: Sentences, steps: int) -> None:
        self.past: dict[int, list[Tensor]] = {}
        self.projections, self.memory = [], []
        memory = transformer.source_memory(model, source)
        for layer, pair in zip(model.decoder.layers, memory, strict=True):
            own = [layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj]
            self.projections.append(SteppedLinear(own, len(source), steps))
            self.memory.append([transformer.split_heads(layer.encoder_attn, x) for x in pair])
        # As 0 and −∞, which torch would otherwise make of it at every step.
        self.visible = source.mask[:, None, None].to(self.memory[0][0].dtype).log()

    def to_self(self, number: int, attention: MultiheadAttention, x: Tensor) -> Tensor:
        projected = transformer.attention_precision(self.projections[number](x))
        query, *new = projected.view(len(x), 3, attention.num_heads, 1, -1).unbind(dim=1)
        if number in self.past:
            new = [torch.cat(pair, dim=2) for pair in zip(self.past[number], new, strict=True)]
        self.past[number] = new
        return transformer.attend_by_heads(attention, query, *new).reshape(x.shape)

    def to_source(self, number: int, attention: MultiheadAttention, x: Tensor) -> Tensor:
        query = transformer.attention_precision(attention.q_proj(x))
        heads = query.view(len(x), attention.num_heads, 1, -1), *self.memory[number]
        return transformer.attend_by_heads(attention, *heads, visible=self.visible).reshape(x.shape)


def decode_softly(
    model: EncoderDecoder, source: Sentences, steps: int, k: int, weigh: Weigh
) -> SoftSentences:
    """Run a Transformer on its own mixtures, until all sentences have ended or for `steps`."""
    attention = _Attention(model, source, steps)
    decoder = for_steps(model.decoder, len(source), steps)
    choose = SoftChoice(decoder.embed_tokens.weight, k, weigh)
    mixture = choose.vectors(torch.full_like(source.lengths, EOS))
    ended, symbols, weights = torch.zeros_like(source.mask[:, 0]), [], []
    for position in torch.arange(steps, device=ended.device)[:, None]:
        x = transformer.at_positions(decoder, mixture, position)
        states = transformer.run_layers(decoder, x, attention.to_self, attention.to_source)
        chosen, shares, mixture = choose(states)
        symbols.append(chosen)
        weights.append(shares)
        if (ended := ended | (chosen[:, 0] == EOS)).all():
            break
    return SoftSentences.of(torch.stack(symbols, dim=1), torch.stack(weights, dim=1))
