"""Whole `translate` commands beside a plain CTranslate2 conversion, measured in one run."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sacrebleu import BLEU
from tabulate import tabulate

from fairseq_dual.text.languages import likely_language
from fairseq_dual.text.lines import read_lines

HERE = Path(__file__).resolve().parent
OURS = [
    "",
    "--beam 4 --lenpen 1",
    "--beam 1",
    "--engine torch",
    "--rerank",
]


def timed(command, lines):
    """The least seconds of three runs, and the output."""
    text, seconds = "".join(f"{line}\n" for line in lines), []
    for _ in range(3):
        start = time.perf_counter()
        output = subprocess.check_output(command.split(), input=text, encoding="utf-8")
        seconds.append(time.perf_counter() - start)
    return min(seconds), output.split("\n")[:-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prefix", help="of a text's two files; repeated lines are left out")
    parser.add_argument("-s", required=True)
    parser.add_argument("-t", required=True)
    args = parser.parse_args()
    sides = (read_lines(Path(f"{args.prefix}.{lang}")) for lang in (args.s, args.t))
    sources, references = zip(*dict(zip(*sides, strict=True)).items(), strict=True)
    bleu = BLEU(
        tokenize=likely_language(args.t, references).bleu_tokenizer, references=[references]
    )

    def measure(command):
        seconds, output = timed(command, sources)
        return seconds, bleu.corpus_score(output, None).score, timed(command, sources[:1])[0]

    with TemporaryDirectory() as work:
        flags = f"--model_path {args.model}/{args.s}-{args.t}.pt --data_dir {args.model}"
        convert = f"ct2-fairseq-converter {flags} --output_dir {work}/plain"
        subprocess.run(convert.split(), check=True, capture_output=True)
        plain = f"{sys.executable} {HERE}/plain_ctranslate2.py {args.model} {work}/plain {args.s}"
        base = min(measure(f"{plain} {threads}") for threads in ("batches", "shared"))
    translate = f"fairseq-dual translate {args.model} -s {args.s} -t {args.t} --cpu"
    results = {"plain CTranslate2": base}
    results |= {f"`{f'translate {x}'.strip()}`": measure(f"{translate} {x}") for x in OURS}
    rows = [
        [name, f"{seconds:.1f}", f"{base[0] / seconds:.2f}x", f"{score:.1f}", f"{one:.2f}"]
        for name, (seconds, score, one) in results.items()
    ]
    heads = ["", f"{len(sources):,} lines, s", "speed", "BLEU", "one line, s"]
    print(tabulate(rows, heads, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
