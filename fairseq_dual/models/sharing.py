"""One set of weights for all directions, each of which stays a stock model."""

import re

from torch import nn

from fairseq_dual.direction import Direction

_TABLE = re.compile("embed_tokens|embed_out|output_projection|fc_out|adaptive_softmax")


def is_table(name: str) -> bool:
    """Whether this weight has a row for each symbol of a language."""
    return bool(_TABLE.search(name))


def share_weights(translators: dict[Direction, nn.Module]) -> None:
    """Layers are the same in all. A language has one embedding, as a source and as a target.

    So the first token that a decoder reads, the target's own EOS, tells it what to write.
    """
    shared: dict[object, nn.Parameter] = {}
    for direction, model in translators.items():
        twins = {
            weight: shared.setdefault(_role(name, weight, direction), weight)
            for name, weight in model.named_parameters()
        }
        for module in model.modules():
            for name, weight in list(module.named_parameters(recurse=False)):
                setattr(module, name, twins.get(weight, weight))


def _role(name: str, weight: nn.Parameter, direction: Direction) -> object:
    side, _, rest = name.partition(".")
    if is_table(name):
        return direction.source if side == "encoder" else direction.target, rest, weight.shape
    return name
