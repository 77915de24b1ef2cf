"""What training and validation log. Losses are in nats for each sentence."""

import math

from fairseq.logging import metrics
from fairseq.logging.meters import MetersDict

from fairseq_dual.evaluation.metrics import BLEU_STATISTICS
from fairseq_dual.training.logs import Log, log_counts, logged_bleu, total

_LOSSES = ("loss", "loss_self", "loss_cycle", "loss_style", "loss_discriminator")
TRAINING_KEYS = ("sample_size", "ntokens", *_LOSSES)
VALIDATION_COUNTS = ("transfers", "in_style", *BLEU_STATISTICS)


def report(steps: list[Log]) -> None:
    size = total(steps, "sample_size")
    metrics.log_speed("wps", total(steps, "ntokens"), priority=90, round=1)
    for name in _LOSSES:
        # An update has only its own network's losses.
        if (value := total(steps, name)) or name == "loss":
            metrics.log_scalar(name, value / max(1, size), size, round=3)
    if total(steps, "transfers"):
        log_counts(steps, VALIDATION_COUNTS)
        metrics.log_derived("accuracy", _accuracy)
        metrics.log_derived("self_bleu", _self_bleu)
        metrics.log_derived("score", lambda x: round(math.sqrt(_accuracy(x) * _self_bleu(x)), 2))


def _accuracy(meters: MetersDict) -> float:
    return round(100 * meters["_in_style"].sum / meters["_transfers"].sum, 2)


def _self_bleu(meters: MetersDict) -> float:
    return round(logged_bleu(meters), 2)
