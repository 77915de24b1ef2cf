"""Splits Multi30k into 5,000 pairs and 12,000 monolingual lines a side, which share no caption."""

import argparse
import random
import sys
from pathlib import Path
from urllib.request import urlopen

from fairseq_dual.errors import UserError, require
from fairseq_dual.folders import new_folder
from fairseq_dual.text.lines import read_lines

URL = "https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/tok"
# Our name for each part, its published name, and its lines.
PARTS = {"full": ("train", 29_000), "valid": ("val", 1_014), "test": ("test_2016_flickr", 1_000)}
PAIRS, MONOLINGUAL = 5_000, 12_000


def fetch(name: str, copy: Path | None) -> bytes:
    if copy:
        folder = copy / "data/task1/tok"
        return ((folder if folder.is_dir() else copy) / name).read_bytes()
    with urlopen(f"{URL}/{name}", timeout=60) as response:
        return response.read()


def split(out: Path, copy: Path | None) -> None:
    order = list(range(PARTS["full"][1]))
    random.Random(0).shuffle(order)
    with new_folder(out) as folder:
        for side, lang in enumerate(("de", "en")):
            for part, (published, size) in PARTS.items():
                name, path = f"{published}.lc.norm.tok.{lang}", folder / f"{part}.{lang}"
                path.write_bytes(fetch(name, copy))
                require(len(list(read_lines(path))) == size, f"{name} should have {size:,} lines")
            lines = list(read_lines(folder / f"full.{lang}"))
            mono = order[PAIRS + side * MONOLINGUAL :][:MONOLINGUAL]
            for part, rows in {"train": order[:PAIRS], "mono": mono}.items():
                text = "".join(f"{lines[row]}\n" for row in rows)
                (folder / f"{part}.{lang}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--copy", type=Path, help="a clone of the corpus, in place of a download")
    args = parser.parse_args()
    try:
        split(args.out, args.copy)
    except (OSError, UserError) as error:
        sys.exit(f"{error}: give --copy, a clone of github.com/multi30k/dataset")
