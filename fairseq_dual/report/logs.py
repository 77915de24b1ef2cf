"""Reading the JSON log of `fairseq-train`."""

import json
import re
from pathlib import Path

Record = dict[str, float]
Log = dict[str, list[Record]]  # by kind

KINDS = ("train_inner", "train", "valid")
_RECORD = re.compile(rf"\b({'|'.join(KINDS)}) \| (\{{.*\}})")


def parse_record(line: str) -> tuple[str, Record] | None:
    """Its kind and its values, unless it is another line or was cut short."""
    if not (match := _RECORD.search(line)):
        return None
    try:
        kind, values = match[1], json.loads(match[2]).items()
        return kind, {k.removeprefix(f"{kind}_"): float(x) for k, x in values if x is not None}
    except ValueError:
        return None


def read_log(path: Path) -> Log:
    """What a resumed run repeated counts once."""
    kinds: dict[str, dict[float, Record]] = {kind: {} for kind in KINDS}
    # Not `read_lines`: fairseq prints all its options on one line, and a kill cuts the last.
    text = path.read_text("utf-8", errors="replace") if path.exists() else ""
    for kind, record in filter(None, map(parse_record, text.split("\n"))):
        kinds[kind][record["epoch" if kind == "train" else "num_updates"]] = record
    return {kind: [own[key] for key in sorted(own)] for kind, own in kinds.items()}


def joined(logs: list[Log]) -> Log:
    """Rounds as one run, with updates and epochs counted on."""
    whole: Log = {kind: [] for kind in KINDS}
    for log in logs:
        earlier = [record for records in whole.values() for record in records]
        ends = {key: max((x[key] for x in earlier), default=0) for key in ("num_updates", "epoch")}
        for kind, records in log.items():
            whole[kind] += [x | {key: x[key] + end for key, end in ends.items()} for x in records]
    return whole


def best_bleu(log: Log) -> float | None:
    return max((x["bleu"] for x in log["valid"] if "bleu" in x), default=None)
