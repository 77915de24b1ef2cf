"""Adding up what steps log. A step's values are keyed "network/name"."""

from collections import defaultdict

import torch
from fairseq.logging import metrics
from fairseq.logging.meters import MetersDict
from torch import Tensor

from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_from_statistics

Log = dict[str, Tensor | float]


def on_host(log: Log) -> Log:
    """In one transfer, as each makes the host wait for the GPU."""
    far = {k: x for k, x in log.items() if isinstance(x, Tensor) and x.is_cuda and not x.dim()}
    values = torch.stack([x.double() for x in far.values()]).tolist() if far else []
    return log | dict(zip(far, values, strict=True))


def by_network(steps: list[Log]) -> dict[str, list[Log]]:
    split: dict[str, list[Log]] = defaultdict(lambda: [{} for _ in steps])
    for step, log in enumerate(steps):
        for key, value in on_host(log).items():
            network, _, name = key.partition("/")
            split[network][step][name] = value
    return split


def total(steps: list[Log], name: str) -> float:
    return float(sum(log.get(name, 0) for log in steps))


def log_counts(steps: list[Log], names: tuple[str, ...], prefix: str = "") -> None:
    """Unprinted sums, from which scores are derived."""
    for name in names:
        metrics.log_scalar_sum(f"_{prefix}{name}", int(total(steps, name)))


def logged_bleu(meters: MetersDict, prefix: str = "") -> float:
    return bleu_from_statistics([meters[f"_{prefix}{name}"].sum for name in BLEU_STATISTICS])
