"""Training runs that take turns update by update, as a machine's speed drifts."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

TIMED = Path(__file__).resolve().with_name("timed_train.py")


def take_turns(runs, seconds):
    """Each run's figures, given its flags. All make as many updates as the fastest has time for."""
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        commands = ([sys.executable, TIMED, *flags.split()] for flags in runs)
        jobs = [stack.enter_context(subprocess.Popen(x, text=True, **pipes)) for x in commands]
        for job in jobs:
            _result(job)  # it has started
        timed = [[] for _ in jobs]
        while len(timed[0]) < 4 or min(_total(own, "seconds") for own in timed) < seconds:
            for job, own in zip(jobs, timed, strict=True):
                own.append(_update(job, "whole"))
        phased = [[_update(job, "phases") for job in jobs] for _ in timed[0][::4]]
    return list(map(_figures, timed, zip(*phased, strict=True)))


def _update(job, kind):
    print(kind, file=job.stdin, flush=True)
    return _result(job)


def _result(job):
    output = []
    for line in job.stdout:
        if line.startswith("RESULT "):
            return json.loads(line.removeprefix("RESULT "))
        output.append(line)
    sys.exit("".join(output[-30:]))


def _total(updates, name):
    return sum(update[name] for update in updates)


def _figures(timed, phased):
    warm, phases = timed[len(timed) // 2 :], sum((Counter(x["phases"]) for x in phased), Counter())
    return {
        "rate": _total(timed, "sentences") / _total(timed, "seconds"),
        "warm rate": _total(warm, "sentences") / _total(warm, "seconds"),
        "memory": phased[-1]["memory"],
        "phases": {name: total / len(phased) for name, total in phases.items()},
    }
