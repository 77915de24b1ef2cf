"""`fairseq-dual prepare` beside jieba, subword-nmt and `fairseq-preprocess` chained by hand.

The corpus is made by splicing the sentences of PREFIX.mn and PREFIX.zh. Linux only.
"""

import argparse
import os
import random
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

PAIRS, MONOLINGUAL, SYMBOLS = 250_000, 1_300_000, 32_000
CORES = len(os.sched_getaffinity(0))
OURS = f"fairseq-dual prepare -s mn -t zh --train train --valid valid --mono mono --vocab-size {SYMBOLS} --out ours"
# It neither cleans nor removes duplicates, and uses every core where it can.
BY_HAND = f"""
for part in train valid mono; do
  ln -s $part.mn $part.words.mn
  split -n l/{CORES} $part.zh $part.chunk.
  for chunk in $part.chunk.*; do python -m jieba -q -d ' ' $chunk >$chunk.cut & done
  wait
  cat $part.chunk.*.cut >$part.words.zh
done
for lang in mn zh; do
  cat train.words.$lang mono.words.$lang | subword-nmt learn-bpe -s {SYMBOLS} >codes.$lang &
done
wait
for lang in mn zh; do
  for part in train valid mono; do
    subword-nmt apply-bpe -c codes.$lang --num-workers {CORES} -i $part.words.$lang -o $part.bpe.$lang
  done
done
preprocess="fairseq-preprocess --destdir hand --workers {CORES}"
$preprocess -s mn -t zh --trainpref train.bpe --validpref valid.bpe
for lang in mn zh; do
  $preprocess --only-source -s $lang --trainpref mono.bpe --srcdict hand/dict.$lang.txt
done
"""


def write_corpus(prefix, folder, scale):
    for lang, glue in (("mn", " "), ("zh", "")):
        lines = Path(f"{prefix}.{lang}").read_text("utf-8").split("\n")[:-1]
        units = [line.split() if glue else list(line) for line in lines]
        heads = [glue.join(line[: (len(line) + 1) // 2]) for line in units]
        tails = [glue.join(line[len(line) // 2 :]) for line in units]
        rng = random.Random(0)
        sizes = {"train": PAIRS * scale, "valid": 1000, "mono": MONOLINGUAL * scale}
        for part, size in sizes.items():
            with (folder / f"{part}.{lang}").open("w", encoding="utf-8") as file:
                for _ in range(int(size)):
                    file.write(f"{rng.choice(heads)}{glue}{rng.choice(tails)}\n")


def megabytes(session):
    """The memory of all a command's processes together."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, TypeError):  # it ended meanwhile
            if os.getsid(int(process.name)) == session:
                total += int(re.search(r"Pss: +(\d+)", (process / "smaps_rollup").read_text())[1])
    return total / 1024


def measure(script, folder):
    start, peak = time.perf_counter(), 0
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(
            ["bash", "-ec", script], cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
        while child.poll() is None:
            peak = max(peak, megabytes(child.pid))
            time.sleep(0.5)
    if child.returncode:
        raise SystemExit((folder / "log").read_text()[-2000:])
    return f"{time.perf_counter() - start:.0f} | {peak:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix")
    parser.add_argument("--scales", nargs="+", type=float, default=[1, 10], help="1 is the paper's")
    args = parser.parse_args()
    print("| scale | system | seconds | peak MB |\n| --- | --- | --- | --- |")
    for scale in args.scales:
        with TemporaryDirectory() as name:
            write_corpus(args.prefix, Path(name), scale)
            print(f"| {scale:g} | prepare | {measure(OURS, Path(name))} |", flush=True)
            if scale <= 1:
                print(f"| {scale:g} | by hand | {measure(BY_HAND, Path(name))} |", flush=True)


if __name__ == "__main__":
    main()
