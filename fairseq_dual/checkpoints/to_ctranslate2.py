"""Writing a Transformer, translator or language model, in CTranslate2's format."""

from pathlib import Path
from typing import Any

import numpy as np
import torch.nn.functional as F
from ctranslate2 import specs
from ctranslate2.converters import fairseq as weights
from ctranslate2.specs.model_spec import NumpyVariable, visit_spec
from fairseq.models import BaseFairseqModel
from fairseq.modules import gelu, gelu_accurate
from torch import nn

from fairseq_dual.models.transformer import Stack, is_plain_transformer
from fairseq_dual.text.vocabulary import EOS, UNK

_ACTIVATIONS = {
    F.relu: specs.Activation.RELU,
    gelu: specs.Activation.GELU,
    gelu_accurate: specs.Activation.GELUTanh,
}


def suits_ctranslate2(model: BaseFairseqModel) -> bool:
    if not is_plain_transformer(model):
        return False
    stacks: list[Any] = list(model.children())
    first, last = _shape(stacks[0]), _shape(stacks[-1])
    return (
        first == last
        and first["activation"] is not None
        and all(x.embed_positions is not None for x in stacks)
        and all((x.layer_norm is not None) == first["pre_norm"] for x in stacks)
    )


def to_ctranslate2(
    model: BaseFairseqModel, path: Path, int8: bool = False, bos: int | None = None
) -> None:
    """Its symbols are our tokens' numbers. `bos` is what a language model reads first."""
    decoder, shape = model.decoder, _shape(model.decoder)
    if encoder := getattr(model, "encoder", None):
        spec = specs.TransformerSpec.from_config(
            (len(encoder.layers), len(decoder.layers)), **shape
        )
        weights.set_transformer_encoder(spec.encoder, encoder)
        spec.register_source_vocabulary(_numbers(encoder.embed_tokens))
        spec.register_target_vocabulary(_numbers(decoder.embed_tokens))
        spec.config.decoder_start_token = str(EOS)
    else:
        spec = specs.TransformerDecoderModelSpec.from_config(len(decoder.layers), **shape)
        spec.register_vocabulary(_numbers(decoder.embed_tokens))
    weights.set_transformer_decoder(spec.decoder, decoder, with_encoder_attention=bool(encoder))
    spec.config.bos_token, spec.config.eos_token, spec.config.unk_token = map(str, (0, EOS, UNK))
    spec.config.add_attribute("positions", min(x.max_positions() for x in model.children()))
    spec.config.add_attribute("opening", [EOS] if bos is None else [bos, EOS])
    spec.validate()
    spec.optimize()
    if int8:
        visit_spec(spec, _quantize)
    path.mkdir(parents=True, exist_ok=True)
    spec.save(str(path))


def _quantize(layer: specs.LayerSpec, name: str, value: Any) -> None:
    """To 7 bits. Without VNNI, a CPU adds pairs of products in 16 bits, which 8 would overflow."""
    is_tied = isinstance(value, str)  # the name of the weight that it shares
    if name.endswith("/weight") and hasattr(layer, "weight_scale") and not is_tied:
        weight = value.to("float32").numpy()
        scale = 63 / np.abs(weight).max(axis=1).clip(min=1e-20)
        layer.weight = NumpyVariable(np.rint(weight * scale[:, None]).astype(np.int8))
        layer.weight_scale = NumpyVariable(scale)


def _shape(stack: Stack) -> dict[str, Any]:
    """What CTranslate2 takes to be the same in an encoder and its decoder."""
    layer = stack.layers[0]
    return {
        "num_heads": layer.self_attn.num_heads,
        "pre_norm": layer.normalize_before,
        "activation": _ACTIVATIONS.get(layer.activation_fn),
        "layernorm_embedding": stack.layernorm_embedding is not None,
    }


def _numbers(table: nn.Embedding) -> list[str]:
    return list(map(str, range(table.num_embeddings)))
