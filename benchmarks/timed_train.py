"""`fairseq-train` under a clock: one update, and a line of JSON, for each line of standard input.

An update is timed from end to end, so data loading and the optimizer count. The line "phases"
times those too, which slows a GPU down.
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
phases, inside = Counter(), []
turn = {}  # of the update in hand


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
        if not turn.get("phases"):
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


def await_turn():
    if not (line := sys.stdin.readline()):
        sys.exit()
    phases.clear()
    turn.update(phases=line.strip() == "phases", start=now())


def train_step(trainer, samples, step=Trainer.train_step):
    if not turn:
        turn["idle"] = 0 if GPU else megabytes()
        print("\nRESULT {}", flush=True)
        await_turn()
    result = step(trainer, samples)
    batches = [samples[0]] if "id" in samples[0] else samples[0].values()
    report = {
        "seconds": now() - turn["start"],
        "sentences": sum(batch["nsentences"] for batch in batches),
        "memory": megabytes() - turn["idle"],
        "phases": phases,
    }
    print("\nRESULT", json.dumps(report), flush=True)
    await_turn()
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
