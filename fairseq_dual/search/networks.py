"""What our search needs of a network: to read the sources, and to predict the next tokens."""

from typing import TypeAlias

import torch
import torch.nn.functional as F
from fairseq.models.lstm import LSTMDecoder
from fairseq.modules import MultiheadAttention
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models import lstm, transformer
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.search.beams import Beams

Decoder: TypeAlias = transformer.Decoder | LSTMDecoder


def is_known(model: EncoderDecoder) -> bool:
    return transformer.is_plain_transformer(model) or lstm.is_plain_lstm(model)


def read(model: EncoderDecoder, source: Sentences, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """The `source`, `source_mask` and `state` of `Beams`."""
    if isinstance(model.decoder, LSTMDecoder):
        memory, mask, state = lstm.encode(model, source, k)
        return memory[:, None], mask.clone(), torch.cat(state, dim=2)
    pairs = transformer.source_memory(model, source)
    memory = torch.stack([x for pair in pairs for x in pair], dim=1)
    return memory, source.mask.clone(), memory.new_empty(len(source), k, 0)


def logits(decoder: Decoder, beams: Beams, time: Tensor, span: int) -> Tensor:
    """[B, K, V]. What the decoder must remember is written into the beams."""
    if isinstance(decoder, LSTMDecoder):
        return _lstm_logits(decoder, beams)
    return _transformer_logits(decoder, beams, time, span)


def _lstm_logits(decoder: LSTMDecoder, beams: Beams) -> Tensor:
    x, state = lstm.embed(decoder, beams.last), list(beams.state.split(decoder.hidden_size, dim=2))
    state = lstm.advance(decoder, x, state, beams.source[:, 0], beams.source_mask)
    beams.state.copy_(torch.cat(state, dim=2))
    return F.linear(lstm.features(decoder, state[-1]), *lstm.output_layer(decoder))


def _transformer_logits(decoder: Decoder, beams: Beams, time: Tensor, span: int) -> Tensor:
    size, k = beams.scores.shape
    slots = torch.arange(k, device=time.device)
    beams.ancestors.index_copy_(2, time, slots[:, None].expand(size, k, 1))
    visible = (beams.ancestors[:, :, :span, None] == slots).view(size, 1, k, span * k)

    def to_self(number: int, attention: MultiheadAttention, x: Tensor) -> Tensor:
        keys, values = beams.cache[:, 2 * number], beams.cache[:, 2 * number + 1]
        keys.index_copy_(1, time, attention.k_proj(x)[:, None])
        values.index_copy_(1, time, attention.v_proj(x)[:, None])
        keys, values = keys[:, :span].flatten(1, 2), values[:, :span].flatten(1, 2)
        return transformer.attend(attention, attention.q_proj(x), keys, values, visible)

    def to_source(number: int, attention: MultiheadAttention, x: Tensor) -> Tensor:
        keys, values = beams.source[:, 2 * number], beams.source[:, 2 * number + 1]
        mask = beams.source_mask[:, None, None]
        return transformer.attend(attention, attention.q_proj(x), keys, values, mask)

    x = transformer.embed(decoder, beams.last, time)
    return decoder.output_projection(transformer.run_layers(decoder, x, to_self, to_source))
