"""`fairseq-train` under a clock: timed_train.py SECONDS UPDATES FLAG... prints one line of JSON.

It times at least so many seconds and updates. Updates are timed from end to end, so data
loading, the optimizer and warm-up all count.
Phases are timed on further updates, as waiting for them slows a GPU down.
"""

import json
import resource
import sys
import time
from collections import Counter

import fairseq_cli  # noqa: F401  (before torch, as in the command)
import torch
from fairseq.optim import FairseqOptimizer, FP16Optimizer
from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks import FairseqTask
from fairseq.trainer import Trainer
from fairseq_cli.train import cli_main

from fairseq_dual.search.fast import FastSearch
from fairseq_dual.translation.task import DualTranslationTask

GPU = torch.cuda.is_available()
SECONDS, UPDATES = float(sys.argv.pop(1)), int(sys.argv.pop(1))

ends, sentences, phases, inside = [], [], Counter(), []
timed_updates = 0  # known once the time is up


def now():
    if GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


def megabytes():
    if GPU:
        return torch.cuda.max_memory_reserved() / 2**20  # with the pools of CUDA graphs
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def clock(owner, method, phase):
    """Charge a method's time to a phase, less that of the phases inside it."""
    original = getattr(owner, method)

    def timed(*args, **kwargs):
        if not timed_updates:
            return original(*args, **kwargs)
        inside.append(phase)
        start = now()
        result = original(*args, **kwargs)
        elapsed = now() - start
        phases[inside.pop()] += elapsed
        if inside:
            phases[inside[-1]] -= elapsed
        return result

    setattr(owner, method, timed)


def train_step(trainer, samples, step=Trainer.train_step):
    global started, idle, timed_updates
    if not ends:
        started, idle = now(), 0 if GPU else megabytes()
    result = step(trainer, samples)
    ends.append(now())
    batches = [samples[0]] if "id" in samples[0] else samples[0].values()
    sentences.append(sum(batch["nsentences"] for batch in batches))
    if not timed_updates and ends[-1] - started > SECONDS and len(ends) >= UPDATES:
        timed_updates = len(ends)
    if timed_updates and (phased := len(ends) - timed_updates) > timed_updates // 4:
        last, half = timed_updates - 1, timed_updates // 2
        report = {
            "updates": timed_updates,
            "rate": sum(sentences[: last + 1]) / (ends[last] - started),
            "warm rate": sum(sentences[half : last + 1]) / (ends[last] - ends[half - 1]),
            "memory": megabytes() - idle,
            "phases": {phase: seconds / phased for phase, seconds in phases.items()},
        }
        print("\nRESULT", json.dumps(report))
        sys.exit()
    return result


if __name__ == "__main__":
    import stock_dual  # noqa: F401

    clock(FastSearch, "__call__", "search")
    clock(SequenceGenerator, "generate", "search")
    clock(FairseqTask, "train_step", "scoring")
    clock(DualTranslationTask, "train_step", "scoring")
    clock(FairseqOptimizer, "backward", "backward")
    clock(FP16Optimizer, "backward", "backward")
    clock(Trainer, "clip_grad_norm", "optimizer")
    clock(FairseqTask, "optimizer_step", "optimizer")
    Trainer.train_step = train_step
    torch.cuda.reset_peak_memory_stats = lambda: None  # the trainer would, after each update
    cli_main()
