"""Small random models and batches, and the plain computations that ours are checked against."""

from argparse import Namespace

import torch
from fairseq import models
from fairseq.data import Dictionary, data_utils

from fairseq_dual.data.sentences import Sentences

SIZES = {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"embed_dim": 16, "layers": 2}.items()
}
TRANSFORMER = SIZES | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"ffn_embed_dim": 24, "attention_heads": 2}.items()
}
ARCHITECTURES = {
    "post-norm": ("transformer", TRANSFORMER),
    "pre-norm": (
        "transformer",
        TRANSFORMER | {"encoder_normalize_before": True, "decoder_normalize_before": True},
    ),
    "learned positions": (
        "transformer",
        TRANSFORMER
        | {"encoder_learned_pos": True, "decoder_learned_pos": True, "max_target_positions": 40}
        | {"layernorm_embedding": True, "activation_fn": "gelu", "no_scale_embedding": True},
    ),
    "shared embeddings": ("transformer", TRANSFORMER | {"share_all_embeddings": True}),
    "wider encoder": ("transformer", TRANSFORMER | {"encoder_embed_dim": 24}),
    "projected output": ("transformer", TRANSFORMER | {"decoder_output_dim": 12}),
    "lstm": ("lstm", SIZES | {"decoder_out_embed_dim": 16, "encoder_bidirectional": True}),
    "narrowed lstm": (
        "lstm",
        SIZES
        | {"encoder_layers": 1, "decoder_layers": 1, "decoder_hidden_size": 24}
        | {"decoder_out_embed_dim": 16, "share_decoder_input_output_embed": True},
    ),
    "no attention": ("lstm", SIZES | {"decoder_out_embed_dim": 16, "decoder_attention": "0"}),
}
PLAIN = list(ARCHITECTURES)[:5]


def dictionary(size=20):
    symbols = Dictionary()
    for index in range(size):
        symbols.add_symbol(f"w{index}")
    return symbols


def build(arch, options, seed=0):
    torch.manual_seed(seed)
    symbols = dictionary()
    task = Namespace(source_dictionary=symbols, target_dictionary=symbols, dictionary=symbols)
    return models.build_model(Namespace(arch=arch, criterion="", **options), task).eval()


def translator(name, seed=0):
    """A model whose random weights are strong enough to give varied output of varied length."""
    model = build(*ARCHITECTURES[name], seed=seed)
    with torch.no_grad():
        for key, weight in model.named_parameters():
            if "embed_" not in key:
                weight.add_(torch.randn_like(weight) * 0.15)
    return model


def sentences(count, seed=0, longest=9):
    rng = torch.Generator().manual_seed(seed)
    lengths = torch.randint(1, longest, (count,), generator=rng).tolist()
    words = [torch.randint(4, 24, (length,), generator=rng) for length in lengths]
    return [torch.cat([sentence, torch.tensor([2])]) for sentence in words]


def fairseq_sample(sources):
    tokens = data_utils.collate_tokens(sources, pad_idx=1, left_pad=True)
    return {"net_input": {"src_tokens": tokens, "src_lengths": (tokens != 1).sum(dim=1)}}


def plain_log_prob(model, source, target):
    """log P(target | source) of one sentence, by the model's own forward pass."""
    inputs = target.roll(1)[None]
    if source is None:
        output = model(inputs)
    else:
        output = model(source[None], torch.tensor([len(source)]), inputs)
    log_probs = model.get_normalized_probs(output, log_probs=True)[0]
    return log_probs[torch.arange(len(target)), target].sum()


def plain_log_probs(model, sources, targets):
    return [plain_log_prob(model, *pair).item() for pair in zip(sources, targets, strict=True)]


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return flat_gradients(model)


def flat_gradients(model):
    grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in model.parameters()]
    return torch.cat([grad.flatten() for grad in grads])


def batch(count, seed=0):
    return Sentences.from_list(sentences(count, seed))
