"""The networks that a plan chooses among."""

from pathlib import Path
from typing import NamedTuple

from fairseq_dual.pipeline.hardware import Hardware
from fairseq_dual.pipeline.sizes import Sizes

_LEAST_WORK = 10_000 * 2000  # updates times tokens, that a larger network must be able to have


class Network(NamedTuple):
    layers: int
    width: int
    rate: float
    least_pairs: int
    cost: float  # of a token on a CPU, beside the smallest's
    disk_gb: float
    flags: str = ""  # of an earlier model, in place of those that the sizes give

    def stack(self, side: str) -> str:
        return (
            f"--{side}-layers {self.layers} --{side}-embed-dim {self.width} "
            f"--{side}-ffn-embed-dim {4 * self.width} "
            f"--{side}-attention-heads {max(4, self.width // 64)}"
        )

    def translator(self, arch: str) -> str:
        if self.flags:
            return self.flags
        if arch == "rnnsearch":
            dims = (f"--{x}-embed-dim {self.width}" for x in ("encoder", "decoder", "decoder-out"))
            return f"--arch rnnsearch {' '.join(dims)} --share-decoder-input-output-embed"
        return (
            f"--arch transformer {self.stack('encoder')} {self.stack('decoder')} "
            "--encoder-normalize-before --decoder-normalize-before "
            "--share-decoder-input-output-embed"
        )

    @property
    def language_model(self) -> str:
        return (
            f"--arch transformer_lm {self.stack('decoder')} --decoder-input-dim {self.width} "
            f"--decoder-output-dim {self.width} --share-decoder-input-output-embed --dropout 0.1"
        )

    def likely_speed(self, hardware: Hardware) -> float:
        """In tokens a second, until it is measured."""
        return 50_000 if hardware.gpus else 4000 * hardware.cores**0.6 / self.cost


NETWORKS = (
    Network(2, 128, 0.004, 0, 1, 0.5),
    Network(3, 256, 0.002, 15_000, 4.5, 3),
    Network(6, 512, 0.001, 150_000, 25, 20),
)


def choose_network(sizes: Sizes, hardware: Hardware, minutes: float | None) -> Network:
    """The largest that has text enough, and that can be trained in the time, or in a day."""
    seconds = 60 * (minutes or 24 * 60)
    fitting = (
        x
        for x in NETWORKS
        if x.least_pairs <= sizes.train.sentences
        and x.likely_speed(hardware) * seconds >= _LEAST_WORK
    )
    return max(fitting, default=NETWORKS[0])


def network_of(path: Path) -> Network:
    """An earlier model's. It is trained at half the usual rate, so that it forgets less."""
    from fairseq_dual.checkpoints.flags import architecture_flags
    from fairseq_dual.checkpoints.reading import Checkpoint

    options = Checkpoint(path).model_options
    like = min(NETWORKS, key=lambda x: abs(x.width - options["encoder_embed_dim"]))
    return like._replace(rate=like.rate / 2, flags=architecture_flags(options))
