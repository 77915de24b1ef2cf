"""Start-up, the change of epoch and memory on a large random corpus, beside stock fairseq."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from fairseq_dual.corpus.binary import dataset_prefix, write_dataset
from fairseq_dual.folders import new_folder

SYMBOLS = 200
# The rate is too low to learn: on random text the game would collapse, and stop.
COMMON = (
    f"--user-dir {Path(__file__).resolve().parents[1] / 'fairseq_dual'} -s aa -t bb --arch transformer "
    "--optimizer fused_adam --lr 1e-9 --max-tokens 4096 --disable-validation --no-save "
    "--distributed-world-size 1 --decoder-output-dim 16 --num-workers 0 "
) + " ".join(
    f"--{side}-layers 1 --{side}-embed-dim 16 --{side}-ffn-embed-dim 16 --{side}-attention-heads 1"
    for side in ("encoder", "decoder")
)


def write(folder, source, target, lengths, rng):
    """Random sentences of 4 to 40 tokens, and translations of about their length."""
    for lang in filter(None, (source, target)):
        (folder / f"dict.{lang}.txt").write_text("".join(f"w{n} 1\n" for n in range(SYMBOLS)))
        for split, own in {"train": lengths, "valid": lengths[:10]}.items():
            with write_dataset(
                dataset_prefix(folder, split, source, target, lang), SYMBOLS
            ) as data:
                for sizes in np.array_split(own + rng.integers(-2, 3, len(own)), 10):
                    tokens = rng.integers(4, SYMBOLS, sizes.sum(), dtype=np.uint16)
                    tokens[sizes.cumsum() - 1] = 2
                    data.add(tokens, sizes.tolist())


def build(work, pairs, monolingual):
    rng = np.random.default_rng(0)
    with new_folder(work) as folder:
        for name, source, target, size in [
            ("data", "aa", "bb", pairs),
            ("data", "aa", None, monolingual),
            ("data", "bb", None, monolingual),
            ("pseudo", "aa", "bb", monolingual),
            ("pseudo", "bb", "aa", monolingual),
            ("together", "aa", "bb", pairs + monolingual),
        ]:
            (folder / name).mkdir(exist_ok=True)
            write(folder / name, source, target, rng.integers(6, 39, size), rng)


def own_megabytes():
    """Without the corpus's mapped files, which the system takes back when it needs to."""
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) >> 10


def measure(updates):
    """`fairseq-train`, with its first epoch cut to so many updates."""
    started, times, memory = time.perf_counter(), [], []
    from fairseq.data.iterators import CountingIterator
    from fairseq.trainer import Trainer
    from fairseq_cli.train import cli_main

    import fairseq_dual.plugin  # noqa: F401

    def short(itr, *args, init=CountingIterator.__init__, **kwargs):
        init(itr, *args, **kwargs)
        itr.total = min(itr.total, updates)

    def train_step(trainer, samples, step=Trainer.train_step):
        times.append(time.perf_counter())
        if trainer.get_num_updates() == updates:
            result = times[0] - started, times[-1] - times[-2], memory[updates // 10], memory[-1]
            print("\nRESULT", json.dumps(result), flush=True)
            os._exit(0)  # the loader's thread would abort an orderly exit
        log = step(trainer, samples)
        memory.append(own_megabytes())
        times.append(time.perf_counter())
        return log

    CountingIterator.__init__, Trainer.train_step = short, train_step
    cli_main()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/size"), help="takes 6 GB")
    parser.add_argument("--pairs", type=int, default=2_500_000)
    parser.add_argument("--monolingual", type=int, default=13_000_000)
    parser.add_argument("--updates", type=int, default=1000, help="to follow memory for")
    args = parser.parse_args()
    work = args.work / f"{args.pairs}-{args.monolingual}"
    if not work.exists():
        build(work, args.pairs, args.monolingual)
    ours = f"{work}/data --task dual_translation"
    systems = {
        "stock, on the real and pseudo pairs": (2, f"{work}/together"),
        "stock, on the real pairs": (2, f"{work}/data"),
        "supervised": (2, ours),
        "annealed": (2, f"{ours} --pseudo-data {work}/pseudo"),
        "dual": (
            args.updates,
            f"{ours} --criterion dual_reinforce --dual-alpha 0 --max-tokens 512",
        ),
    }
    print("| system | start-up s | next epoch s | updates | MB after a tenth | MB at the end |")
    print("| --- " * 6 + "|")
    for name, (updates, flags) in systems.items():
        command = [sys.executable, __file__, "measure", str(updates), *f"{COMMON} {flags}".split()]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr[-3000:])
        start, change, early, late = json.loads(done.stdout.split("RESULT")[-1])
        print(f"| {name} | {start:.1f} | {change:.1f} | {updates} | {early} | {late} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        del sys.argv[1]
        measure(int(sys.argv.pop(1)))
    else:
        main()
