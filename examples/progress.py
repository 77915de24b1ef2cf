"""Turns the JSON log of `fairseq-train` into a few short lines of progress."""

import json
import re
import sys

SHOWN = "loss$|ppl$|bleu_|reward_|accuracy|self_bleu|score"

for line in sys.stdin:
    if record := re.search(r"\| (train_inner|valid) \| (\{.*)", line):
        values = {key.removeprefix("valid_"): x for key, x in json.loads(record[2]).items()}
        shown = [f"{key} {x}" for key, x in values.items() if re.match(SHOWN, key)]
        kind = record[1].removesuffix("_inner")
        print(f"  update {values['num_updates']:>6}  {kind}  {'  '.join(shown)}", flush=True)
    elif "| WARNING | fairseq_dual" in line:
        print("  " + line.split("| ")[-1], end="", flush=True)
