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


def timed(commands, lines, repeats):
    """Each command's least seconds and its output. They take turns, as a machine's speed drifts."""
    text, results = "".join(f"{line}\n" for line in lines), {x: [] for x in commands}
    for command in commands * repeats:
        start = time.perf_counter()
        output = subprocess.check_output(command.split(), input=text, encoding="utf-8")
        results[command].append((time.perf_counter() - start, output.split("\n")[:-1]))
    return list(map(min, results.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prefix", help="of a text's two files; repeated lines are left out")
    parser.add_argument("-s", required=True)
    parser.add_argument("-t", required=True)
    parser.add_argument("--longest", type=int, metavar="N", help="take only the N longest lines")
    parser.add_argument("--shortest", type=int, metavar="N")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--rows", type=int, help="time only so many of our settings")
    args = parser.parse_args()
    sides = (read_lines(Path(f"{args.prefix}.{lang}")) for lang in (args.s, args.t))
    pairs = list(dict(zip(*sides, strict=True)).items())
    if args.longest or args.shortest:
        pairs.sort(key=lambda pair: len(pair[0]), reverse=bool(args.longest))
    sources, references = zip(*pairs[: args.longest or args.shortest], strict=True)
    bleu = BLEU(
        tokenize=likely_language(args.t, references).bleu_tokenizer, references=[references]
    )

    with TemporaryDirectory() as work:
        flags = f"--model_path {args.model}/{args.s}-{args.t}.pt --data_dir {args.model}"
        convert = f"ct2-fairseq-converter {flags} --output_dir {work}/plain"
        subprocess.run(convert.split(), check=True, capture_output=True)
        plain = f"{sys.executable} {HERE}/plain_ctranslate2.py {args.model} {work}/plain {args.s}"
        translate = f"fairseq-dual translate {args.model} -s {args.s} -t {args.t} --cpu"
        commands = [f"{plain} batches", f"{plain} shared"]
        commands += [f"{translate} {x}" for x in OURS[: args.rows]]
        whole, first = (timed(commands, x, args.repeats) for x in (sources, sources[:1]))
    batches, shared, *ours = (
        (seconds, bleu.corpus_score(output, None).score, one)
        for (seconds, output), (one, _) in zip(whole, first, strict=True)
    )
    base = min(batches, shared)
    results = {"plain CTranslate2": base}
    results |= {f"`{f'translate {x}'.strip()}`": y for x, y in zip(OURS, ours, strict=False)}
    rows = [
        [name, f"{seconds:.1f}", f"{base[0] / seconds:.2f}x", f"{score:.1f}", f"{one:.2f}"]
        for name, (seconds, score, one) in results.items()
    ]
    heads = ["", f"{len(sources):,} lines, s", "speed", "BLEU", "one line, s"]
    print(tabulate(rows, heads, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
