"""Adding up what steps log. A step's values are keyed "network/name"."""

from collections import defaultdict

from fairseq.logging import metrics
from fairseq.logging.meters import MetersDict
from torch import Tensor

from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_from_statistics

Log = dict[str, Tensor | float]


def by_network(steps: list[Log]) -> dict[str, list[Log]]:
    split: dict[str, list[Log]] = defaultdict(lambda: [{} for _ in steps])
    for step, log in enumerate(steps):
        for key, value in log.items():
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
