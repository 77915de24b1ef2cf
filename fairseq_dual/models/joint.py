"""Several networks in one checkpoint, such as a stock translator for each direction."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any, TypeAlias

import torch
from fairseq.data import Dictionary
from fairseq.models import BaseFairseqModel, FairseqEncoderDecoderModel
from torch import Tensor, nn

from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require

EncoderDecoder: TypeAlias = FairseqEncoderDecoderModel
Weights = dict[str, Tensor]


def fingerprint(dictionary: Dictionary) -> Tensor:
    digest = blake2b("\n".join(dictionary.symbols).encode(), digest_size=16).digest()
    return torch.tensor(list(digest))


def fingerprint_key(lang: str) -> str:
    return f"dictionary_{lang}"


def direction_prefix(direction: Direction | str) -> str:
    """What starts the names of one translator's weights in a checkpoint."""
    return f"translators.{direction}."


class JointModel(BaseFairseqModel):
    names: tuple[str, ...]  # of its networks, in logs

    def of(self, direction: Direction) -> EncoderDecoder:
        raise NotImplementedError

    def require_own(self, weights: Weights) -> None:
        """Refuse weights that were trained with other dictionaries."""
        raise NotImplementedError

    def load_state_dict(self, state_dict: Weights, *args: Any, **kwargs: Any) -> Any:
        self.require_own(state_dict)
        return super().load_state_dict(state_dict, *args, **kwargs)

    def forward(self, unused: object) -> Tensor:
        """A zero that depends on every weight.

        Losses come from the networks themselves, in several backward passes. One more,
        from this value through the distributed wrapper, makes every rank share its gradients.
        On a GPU that wrapper can't pass on a call with no arguments.
        """
        return torch.cat([p.flatten()[:0] for p in self.parameters() if p.requires_grad]).sum()


class Translators(JointModel):
    def __init__(
        self,
        translators: dict[Direction, EncoderDecoder],
        dictionaries: dict[str, Dictionary],
        max_length: int,
    ) -> None:
        super().__init__()
        # Sorted, so that the optimizer's state fits whichever way round -s and -t are given.
        self.translators = nn.ModuleDict({str(d): translators[d] for d in sorted(translators)})
        self.names = tuple(self.translators)
        # In a round trip every sentence is both a source and a target.
        self.max_length = min(max_length, *(min(x.max_positions()) for x in translators.values()))
        # The weights carry their dictionaries' fingerprints wherever they go.
        self.langs = sorted(dictionaries)
        for lang in self.langs:
            self.register_buffer(fingerprint_key(lang), fingerprint(dictionaries[lang]))

    def of(self, direction: Direction) -> EncoderDecoder:
        return self.translators[str(direction)]

    def max_positions(self) -> tuple[int, int]:
        return self.max_length, self.max_length

    def require_own(self, weights: Weights) -> None:
        for lang in self.langs:
            if (saved := weights.get(fingerprint_key(lang))) is None:
                raise UserError(f"this is not a dual_translation checkpoint with {lang!r} in it")
            require(
                saved.tolist() == self.get_buffer(fingerprint_key(lang)).tolist(),
                f"the checkpoint was trained with another dict.{lang}.txt: "
                "give the data folder that it was trained on",
            )
        for name in self.names:
            require(
                any(key.startswith(direction_prefix(name)) for key in weights),
                f"the checkpoint has no {name} translator: give neighbours of its loop",
            )
        self.require_twins_alike(weights)

    def require_twins_alike(self, weights: Weights) -> None:
        """Where two directions share a weight, loading would silently keep the last of theirs."""
        first: dict[Tensor, Tensor] = {}
        for name, weight in self.named_parameters(remove_duplicate=False):
            if (saved := weights.get(name)) is not None:
                twin = first.setdefault(weight, saved)
                require(
                    twin.is_set_to(saved) or twin.equal(saved),
                    "the checkpoint's translators differ in weights that these would share: "
                    "give the flags that it was trained with, and leave out --share-directions",
                )

    def load_state_dict(self, state_dict: Weights, *args: Any, **kwargs: Any) -> Any:
        # Any two neighbours of a loop are a pair.
        wanted = (*map(fingerprint_key, self.langs), *map(direction_prefix, self.names))
        own = {name: x for name, x in state_dict.items() if name.startswith(wanted)}
        return super().load_state_dict(own, *args, **kwargs)


@contextmanager
def evaluating(*models: nn.Module) -> Iterator[None]:
    """No dropout and no gradients, in the middle of training."""
    training = [model for model in models if model.training]
    try:
        for model in training:
            model.eval()
        with torch.no_grad():
            yield
    finally:
        for model in training:
            model.train()
        # Autocast would reuse the weights that it cast here, which carry no gradient.
        torch.clear_autocast_cache()
