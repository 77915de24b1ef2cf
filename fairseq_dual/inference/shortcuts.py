"""CTranslate2's shortcuts, int8 and a narrower beam, as far as valid shows them to be harmless."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_dual.checkpoints.to_ctranslate2 import to_ctranslate2
from fairseq_dual.models.joint import EncoderDecoder

NOISE = 0.3  # BLEU
NEAR = 0.02  # a length ratio so near to 1 is right
LEAST_LINES = 500  # fewer can't show that a shortcut is harmless


class Quality(NamedTuple):
    bleu: float
    ratio: float  # of the translations' length to the references'

    def holds(self, full: "Quality", loss: float) -> bool:
        is_as_long = abs(self.ratio - 1) <= abs(full.ratio - 1) + NEAR
        return is_as_long and self.bleu >= full.bleu - loss


def take_shortcuts(
    network: EncoderDecoder,
    path: Path,
    beams: Sequence[int],
    measure: Callable[[int], Quality],
    full: Quality,
) -> int:
    """Leave the network at `path`, in int8 if that holds, and return the narrowest beam that does.

    `measure` searches with what is at `path`. `full` is that in fp32, with the last of `beams`.
    """
    *narrower, widest = beams
    to_ctranslate2(network, path, int8=True)
    if not measure(widest).holds(full, NOISE):
        to_ctranslate2(network, path)
    # Half of int8's allowance, as it saves less than half as much time.
    return next((beam for beam in narrower if measure(beam).holds(full, NOISE / 2)), widest)
