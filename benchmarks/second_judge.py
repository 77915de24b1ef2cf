"""Style accuracy on Yelp by a classifier that learnt from other text. Needs `transformers`."""

import argparse
from pathlib import Path

from transformers import pipeline

from fairseq_dual.style.evaluation import HeldOut
from fairseq_dual.style.folder import StyleFolder

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LABELS = {"neg": "NEGATIVE", "pos": "POSITIVE"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("systems", nargs="+", help="as for `fairseq-dual evaluate`")
args = parser.parse_args()

test = HeldOut(StyleFolder(args.data, tuple(LABELS)), "test")
judge = pipeline("text-classification", MODEL, batch_size=50)
for name, outputs in (
    {"copy": test.inputs} | {s: test.outputs_of(s) for s in args.systems}
).items():
    right = [
        verdict["label"] == LABELS[direction.target]
        for direction, lines in outputs.items()
        for verdict in judge(sorted(lines, key=len))
    ]
    print(f"{name}: {100 * sum(right) / len(right):.1f}", flush=True)
