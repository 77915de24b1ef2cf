"""fairseq's Transformer, run on its own weights over a flat list of tokens.

Scoring and search share these layers. They differ only in where attention finds its keys.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TypeAlias

import torch
import torch.nn.functional as F
from fairseq.models import BaseFairseqModel
from fairseq.models import transformer as stock
from fairseq.models.transformer_lm import TransformerLanguageModel
from fairseq.modules import MultiheadAttention, SinusoidalPositionalEmbedding
from fairseq.modules.transformer_layer import (
    TransformerDecoderLayerBase,
    TransformerEncoderLayerBase,
)
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from fairseq_dual.data.sentences import Packing, Sentences
from fairseq_dual.models.dropout import dropout
from fairseq_dual.text.vocabulary import PAD

Encoder: TypeAlias = stock.TransformerEncoderBase
Decoder: TypeAlias = stock.TransformerDecoderBase
Stack: TypeAlias = Encoder | Decoder
Layer: TypeAlias = TransformerEncoderLayerBase | TransformerDecoderLayerBase
# A layer's number, its attention module and its input [M, D], to what it attends to [M, D].
Attention = Callable[[int, MultiheadAttention, Tensor], Tensor]

# Not cuDNN's, which plans anew for each shape: nearly every batch has its own.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_MODELS = (stock.TransformerModel, stock.TransformerModelBase, TransformerLanguageModel)
_STACK_EXTRAS = (
    "adaptive_softmax",
    "cross_self_attention",
    "decoder_layerdrop",
    "encoder_layerdrop",
    "project_in_dim",
    "project_out_dim",
    "quant_noise",
)
_LAYER_EXTRAS = ("attn_ln", "c_attn", "ffn_layernorm", "w_resid", "precheckpoint_forward")


def is_plain_transformer(model: BaseFairseqModel) -> bool:
    """Whether the functions here compute exactly what the model's own `forward` does."""
    if type(model) not in _MODELS:
        return False
    return all(
        type(stack.embed_tokens) is nn.Embedding
        and not any(getattr(stack, name, None) for name in _STACK_EXTRAS)
        and all(
            hasattr(layer, "self_attn")
            and all(getattr(layer, name, None) is None for name in _LAYER_EXTRAS)
            for layer in stack.layers
        )
        for stack in model.children()
    )


def encode(encoder: Encoder, source: Sentences) -> Tensor:
    """The encoder's states [M, D], in the rows of `source.packing`."""
    packing = source.packing
    x = at_positions(encoder, source.embedded(encoder.embed_tokens), packing.positions)
    return run_layers(encoder, x, partial(_attend_within, packing, source.mask[:, None, None]))


def decode(
    decoder: Decoder, target: Sentences, source: Sentences | None, states: Tensor | None
) -> Tensor:
    """The decoder's states [M, D], in the rows of `target.prefix_packing`."""
    packing = target.prefix_packing

    def attend_to_source(number: int, attention: MultiheadAttention, x: Tensor) -> Tensor:
        assert source is not None and states is not None
        # A group's queries form one long row, so the source's keys are never copied.
        queries = packing.unpack(attention.q_proj(x)).view(len(source), -1, x.size(-1))
        keys, values = keys_and_values(attention, states, source.packing)
        return packing.pack(attend(attention, queries, keys, values, source.mask[:, None, None]))

    x = embed(decoder, packing.pack(target.shifted), packing.positions)
    return run_layers(decoder, x, partial(_attend_within, packing, None), attend_to_source)


def source_memory(
    model: stock.TransformerModelBase, source: Sentences
) -> list[tuple[Tensor, Tensor]]:
    """For decoding step by step: the keys and values [B, S, D] that each layer attends to."""
    states = encode(model.encoder, source)
    return [keys_and_values(x.encoder_attn, states, source.packing) for x in model.decoder.layers]


def embed(stack: Stack, tokens: Tensor, positions: Tensor) -> Tensor:
    return at_positions(stack, stack.embed_tokens(tokens), positions)


def at_positions(stack: Stack, vectors: Tensor, positions: Tensor) -> Tensor:
    x = stack.embed_scale * vectors
    if stack.embed_positions is not None:
        x = x + F.embedding(positions + PAD + 1, _position_table(stack.embed_positions, x))
    if stack.layernorm_embedding is not None:
        x = stack.layernorm_embedding(x)
    return dropout(stack.dropout_module, x)


def run_layers(
    stack: Stack, x: Tensor, to_self: Attention, to_source: Attention | None = None
) -> Tensor:
    with sdpa_kernel(_KERNELS) if x.is_cuda else nullcontext():
        for number, layer in enumerate(stack.layers):
            block = partial(_attention_block, to_self, number, layer.self_attn)
            x = _residual(layer, layer.self_attn_layer_norm, block, x)
            if to_source and layer.encoder_attn is not None:
                block = partial(_attention_block, to_source, number, layer.encoder_attn)
                x = _residual(layer, layer.encoder_attn_layer_norm, block, x)
            x = _residual(layer, layer.final_layer_norm, partial(_feed_forward, layer), x)
    return x if stack.layer_norm is None else stack.layer_norm(x)


def keys_and_values(
    attention: MultiheadAttention, x: Tensor, packing: Packing
) -> tuple[Tensor, Tensor]:
    return packing.unpack(attention.k_proj(x)), packing.unpack(attention.v_proj(x))


def attend(
    attention: MultiheadAttention,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    visible: Tensor | None,
) -> Tensor:
    """Queries [B, Q, D] over keys [B, S, D]; `visible` is [B, 1, Q or 1, S], or None for causal."""
    heads = (split_heads(attention, x) for x in (queries, keys, values))
    attended = attend_by_heads(attention, *heads, visible=visible, causal=visible is None)
    return attended.transpose(1, 2).flatten(2).to(queries.dtype)


def split_heads(attention: MultiheadAttention, x: Tensor) -> Tensor:
    """[B, S, D] to [B, H, S, D / H]"""
    return attention_precision(x).unflatten(2, (attention.num_heads, -1)).transpose(1, 2)


def attention_precision(x: Tensor) -> Tensor:
    """On a CPU, torch's attention is several times slower in half precision than in fp32."""
    return x.float() if x.is_cpu else x


def attend_by_heads(
    attention: MultiheadAttention,
    *heads: Tensor,
    visible: Tensor | None = None,
    causal: bool = False,
) -> Tensor:
    """`heads` are the queries, keys and values."""
    rate = attention.dropout_module.p if attention.training else 0.0
    queries, keys, values = heads
    with (
        torch.autocast("cpu", enabled=False) if torch.is_autocast_enabled("cpu") else nullcontext()
    ):
        return F.scaled_dot_product_attention(queries, keys, values, visible, rate, causal)


def _attend_within(
    packing: Packing, visible: Tensor | None, number: int, attention: MultiheadAttention, x: Tensor
) -> Tensor:
    queries = packing.unpack(attention.q_proj(x))
    keys, values = keys_and_values(attention, x, packing)
    return packing.pack(attend(attention, queries, keys, values, visible))


def _attention_block(
    to: Attention, number: int, attention: MultiheadAttention, x: Tensor
) -> Tensor:
    return attention.out_proj(to(number, attention, x))


def _feed_forward(layer: Layer, x: Tensor) -> Tensor:
    return layer.fc2(dropout(layer.activation_dropout_module, layer.activation_fn(layer.fc1(x))))


def _residual(
    layer: Layer, norm: nn.LayerNorm, block: Callable[[Tensor], Tensor], x: Tensor
) -> Tensor:
    if layer.normalize_before:
        return x + dropout(layer.dropout_module, block(norm(x)))
    return norm(x + dropout(layer.dropout_module, block(x)))


def _position_table(positions: nn.Embedding | SinusoidalPositionalEmbedding, x: Tensor) -> Tensor:
    if isinstance(positions, nn.Embedding):
        return positions.weight
    # fairseq 0.12.2 leaves the sinusoids behind when a model moves.
    if (positions.weights.device, positions.weights.dtype) != (x.device, x.dtype):
        positions.weights = positions.weights.to(x)
    return positions.weights
