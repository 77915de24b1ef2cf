"""Our training and decoding beside stock fairseq, measured in one run."""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from turns import take_turns

HERE = Path(__file__).resolve().parent
PLUGIN = f"--user-dir {HERE.parent / 'fairseq_dual'}"
GPU = torch.cuda.is_available()
PRECISION = "--fp16" if GPU else ""
PHASES = ("search", "scoring", "backward", "optimizer")


def transformer(layers, width, inner, heads):
    sizes = {"layers": layers, "embed-dim": width, "ffn-embed-dim": inner, "attention-heads": heads}
    flags = [
        f"--{side}-normalize-before " + " ".join(f"--{side}-{k} {n}" for k, n in sizes.items())
        for side in ("encoder", "decoder")
    ]
    return f"--arch transformer {' '.join(flags)} --share-decoder-input-output-embed"


# The flags of each model, and a learning rate for its warm start.
MODELS = {
    "small": (transformer(2, 128, 512, 4), 0.004),
    "medium": (transformer(3, 256, 1024, 4), 0.002),
    "base": (transformer(6, 512, 2048, 8), 0.0007),
    "lstm": (
        "--arch lstm --encoder-bidirectional --encoder-embed-dim 128 --decoder-embed-dim 128 "
        "--decoder-hidden-size 256 --decoder-out-embed-dim 128",
        0.005,
    ),
}
LANGUAGE_MODEL = (
    "--task language_modeling --sample-break-mode eos --arch transformer_lm --decoder-layers 2 "
    "--decoder-embed-dim 128 --decoder-input-dim 128 --decoder-output-dim 128 "
    "--decoder-ffn-embed-dim 512 --decoder-attention-heads 4 --share-decoder-input-output-embed"
)
SUPERVISED = "--criterion label_smoothed_cross_entropy --label-smoothing 0.1"
OURS = "--criterion dual_reinforce --optimizer fused_adam"


def run(command):
    done = subprocess.run(command.split(), capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"{command}\n{done.stderr[-3000:]}")
    return done.stdout + done.stderr


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


class Bench:
    def __init__(self, args, name):
        self.args, self.name, self.folder = args, name, args.work / name
        self.arch, rate = MODELS[name]
        self.task = f"{PLUGIN} --task dual_translation -s {args.s} -t {args.t}"
        # Only a trained model ends its sentences, and so gives real lengths.
        jobs = {
            name: f"{args.data} {self.task} {self.arch} {SUPERVISED} --lr {rate} --no-eval-bleu"
        }
        for lang in (args.s, args.t):
            jobs[f"lm.{lang}"] = f"{args.data}/lm.{lang} {PLUGIN} {LANGUAGE_MODEL} --lr 0.004"
        with ThreadPoolExecutor(len(jobs) if GPU else 1) as pool:
            self.checkpoint, *self.lms = pool.map(self.trained, jobs, jobs.values())
        self.game = f"{self.task} --warm-start {self.checkpoint} --source-lm {self.lms[0]} --target-lm {self.lms[1]}"

    def trained(self, name, flags):
        path, updates = self.args.work / name / "checkpoint_last.pt", self.args.warm_start_updates
        if not path.exists():
            run(
                f"fairseq-train {flags} --save-dir {path.parent} {PRECISION} --optimizer fused_adam "
                f"--adam-betas (0.9,0.98) --clip-norm 1 --max-tokens {4000 if GPU else 1500} "
                f"--lr-scheduler polynomial_decay --warmup-updates {updates // 10} "
                f"--max-update {updates} --total-num-update {updates} --disable-validation "
                "--save-interval 9999 --no-epoch-checkpoints --no-save-optimizer-state "
                "--distributed-world-size 1 --num-workers 0"
            )
        return path

    def time_training(self, batch, *runs):
        common = (
            f"{self.args.data} {self.arch} --batch-size {batch} --lr 0.0001 --clip-norm 1 "
            f"--disable-validation --no-save --save-dir {self.args.work}/unused --distributed-world-size 1"
        )
        return take_turns([f"{common} {flags}" for flags in runs], self.args.seconds)

    def dual_update(self, batch):
        systems = {
            "stock": f"--criterion stock_dual --optimizer adam {PRECISION}",
            "ours": f"{OURS} {PRECISION}",
        }
        if self.args.bf16:
            systems["ours, bf16"] = f"{OURS} --bf16-autocast"
        results = self.time_training(batch, *(f"{self.game} {x}" for x in systems.values()))
        stock = results[0]
        for system, result in zip(systems, results, strict=True):
            print_row(
                self.name,
                batch,
                system,
                f"{result['rate'] / 2:.1f}",  # half the sentences are the real pairs
                *(f"{result[rate] / stock[rate]:.2f}x" for rate in ("rate", "warm rate")),
                f"{result['memory']:.0f}",
                *(f"{1000 * result['phases'][phase]:.0f}" for phase in PHASES),
            )

    def under_load(self, batch):
        flags = f"{self.game} {OURS} {PRECISION}"
        alone = self.time_training(batch, flags)[0]["rate"]
        spin = [sys.executable, "-c", "while True: pass"]
        others = [subprocess.Popen(spin) for _ in range(torch.get_num_threads())]
        try:
            beside = self.time_training(batch, flags)[0]["rate"]
        finally:
            for job in others:
                job.kill()
        print_row(self.name, batch, f"{alone / 2:.1f}", f"{beside / 2:.1f} ({beside / alone:.2f}x)")

    def supervised_update(self, batch):
        args, flags = self.args, f"{SUPERVISED} {PRECISION} --optimizer adam"
        pseudo = self.folder / "pseudo"
        if not pseudo.exists():
            run(
                f"fairseq-dual backtranslate {args.data} --path {self.checkpoint} --beam 1 --out {pseudo}"
            )
        runs = [
            f"--task translation -s {s} -t {t}" for s, t in ((args.s, args.t), (args.t, args.s))
        ]
        runs += [self.task, f"{self.task} --pseudo-data {pseudo}"]
        there, back, *ours = (
            x["rate"] for x in self.time_training(batch, *(f"{x} {flags}" for x in runs))
        )
        rates = [2 / (1 / there + 1 / back), *ours]
        print_row(self.name, batch, *(f"{r:.0f} ({r / rates[0]:.2f}x)" for r in rates))

    def decoding(self, batch):
        args, model = self.args, self.folder / "model"
        stock = model / f"{args.s}-{args.t}.pt"
        if not model.exists():
            run(f"fairseq-dual export {args.data} --path {self.checkpoint} --out {model}")
        # Single sentences are slow, so only a share of the test set is taken.
        shards = 1 if batch >= 8 else 8
        common = f"{args.data} -s {args.s} -t {args.t} --beam 4 --batch-size {batch} {PRECISION} --required-batch-size-multiple 1 --distributed-world-size {shards}"
        outputs = [
            run(f"fairseq-generate {common} {flags}")
            for flags in (f"--path {stock}", f"{self.task} --path {self.checkpoint}")
        ]
        rates = [float(re.search(r"([\d.]+) sentences/s", output)[1]) for output in outputs]
        found = [
            set(re.findall(r"^H-(\d+)\t\S+\t(.*)", output, re.MULTILINE)) for output in outputs
        ]
        cells = [f"{rate:.0f} ({rate / rates[0]:.2f}x)" for rate in rates]
        print_row(self.name, batch, *cells, f"{len(found[0] & found[1])} of {len(found[0])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="from `fairseq-dual prepare`, with --test and --mono")
    add("-s", required=True)
    add("-t", required=True)
    add("--work", type=Path, default=Path("runs/speed"), help="keeps the trained models")
    add("--models", nargs="+", choices=MODELS, default=["base" if GPU else "small", "lstm"])
    add("--batches", nargs="+", type=int, default=[32, 128])
    add("--seconds", type=float, default=15, help="of training to time, for each figure")
    add("--warm-start-updates", type=int, default=1000)
    add("--bf16", action="store_true", help="add a row for --bf16-autocast")
    parts = ["dual", "supervised", "decoding"]
    add("--parts", nargs="*", choices=[*parts, "load"], default=parts)
    args = parser.parse_args()
    benches = [Bench(args, name) for name in args.models]
    device = torch.cuda.get_device_name() if GPU else f"{torch.get_num_threads()} CPU threads"
    print(f"{device}, torch {torch.__version__}, {'fp16' if GPU else 'fp32'}")

    def table(method, batches, *heads):
        print_head("model", "batch", *heads)
        for bench in benches:
            for batch in batches:
                method(bench, batch)

    if "dual" in args.parts:
        heads = ["system", "sentences/s", "speed", "in the second half", "peak MB"]
        table(Bench.dual_update, args.batches, *heads, *(f"{phase} ms" for phase in PHASES))
    if "load" in args.parts:
        table(Bench.under_load, args.batches[:1], "alone, sentences/s", "beside a job on each core")
    if "supervised" in args.parts:
        table(
            Bench.supervised_update,
            args.batches[-1:],
            "two stock runs, pairs/s",
            "ours",
            "annealed",
        )
    if "decoding" in args.parts:
        heads = ["fairseq-generate, sentences/s", "under our task", "same output"]
        table(Bench.decoding, [1, *args.batches], *heads)


if __name__ == "__main__":
    main()
