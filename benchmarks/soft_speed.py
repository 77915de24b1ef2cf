"""Times soft decoding against a plain loop, in turns, on a model with random weights.

Each decodes a batch, embeds the result as a discriminator would, and runs the backward pass.
The encoder has no layers, as it is no part of the loop.
"""

import argparse
import statistics
import time
from functools import partial

import torch
from fairseq import models
from fairseq.data import Dictionary
from plain_soft import EOS, decode_plainly
from torch.utils._python_dispatch import TorchDispatchMode

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.style.criterions.turns import TurnsConfig
from fairseq_dual.style.models import style_transformer  # noqa: F401
from fairseq_dual.style.models.soft import decode_softly, straight_through

# Layers, width, symbols, sentences and their tokens.
CASES = {
    "published": (4, 256, 10_000, 128, 16),
    "published, 16 sentences": (4, 256, 10_000, 16, 16),
    "published, 48 tokens": (4, 256, 10_000, 32, 48),
    "small preset": (2, 128, 5_000, 128, 16),
    "next to no arithmetic": (4, 16, 100, 2, 16),
}


class Operations(TorchDispatchMode):
    """Counts those that are not mere views. On a GPU, each launches at least one kernel."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += not function.is_view
        return function(*args, **(kwargs or {}))


def build(layers, width, symbols):
    dictionary = Dictionary()
    for number in range(symbols):
        dictionary.add_symbol(str(number))
    options = argparse.Namespace(
        arch="style_transformer",
        styles="a,b",
        encoder_layers=0,
        decoder_layers=layers,
        encoder_embed_dim=width,
    )
    model = models.build_model(options, argparse.Namespace(target_dictionary=dictionary))
    model.generator.decoder.embed_tokens.weight.data[EOS] = 0  # or it would end at once
    return model


def ours(model, source, steps, k=TurnsConfig.soft_symbols):
    return decode_softly(model.generator, source, steps, k, straight_through).embedded(
        model.discriminator.encoder.embed_tokens
    )


def plain(model, source, steps):
    return (
        decode_plainly(model.generator, source, steps)
        @ model.discriminator.encoder.embed_tokens.weight
    )


def seconds(decode, model, source, backward, bf16):
    model.zero_grad()
    wait = torch.cuda.synchronize if source.tokens.is_cuda else int
    wait()
    started = time.perf_counter()
    with (
        torch.set_grad_enabled(backward),
        torch.autocast(source.tokens.device.type, torch.bfloat16, bf16),
    ):
        loss = decode(model, source, source.tokens.size(1)).float().square().sum()
    if backward:
        loss.backward()
    wait()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument(
        "--forward", action="store_true", help="no gradient, as in a discriminator's turn"
    )
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print("| case | plain, ms | ours, ms | speed-up | plain, operations | ours, operations |")
    print("| --- " * 6 + "|")
    for name, (layers, width, symbols, rows, tokens) in CASES.items():
        torch.manual_seed(0)
        model = build(layers, width, symbols).to(device)
        text = torch.randint(4, symbols, (rows, tokens), device=device)
        text[:, -1] = EOS
        runs = [
            partial(seconds, decode, model, Sentences(text), not args.forward, args.bf16)
            for decode in (plain, ours)
        ]
        counts = []
        for run in runs:
            with Operations() as operations:
                run()
            counts.append(operations.count)
        times = [[run() for run in runs] for _ in range(args.repeats)]
        slow, fast = (1000 * statistics.median(column) for column in zip(*times, strict=True))
        print(
            f"| {name} | {slow:.0f} | {fast:.0f} | {slow / fast:.1f}x | {counts[0]:,} | {counts[1]:,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
