"""The manual's command blocks, run in order on a tiny corpus. Only their sizes are cut."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import samples
import scripted
from commands import TRANSFORMER

BIN, ROOT = Path(sys.executable).parent, Path(__file__).parents[2]
SMALL = f"""
fairseq-train() {{
  local network="{TRANSFORMER} --decoder-output-dim 32"
  [[ $* != *transformer_lm* ]] || network="--decoder-layers 1 --decoder-embed-dim 16"
  command fairseq-train "$@" $network --max-update 2 --num-workers 0
}}
fairseq-dual() {{
  if [[ $1 == train ]]; then set -- "$@" --minutes 0.1; fi
  command fairseq-dual "$@"
}}
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BIN / "fairseq-dual").exists(), reason="needs an install"),
]


def pairs(count, seed):
    rng = random.Random(seed)
    lines = [" ".join(rng.choices(list(scripted.WORDS), k=9)) + "." for _ in range(count)]
    return [(line, scripted.word_for_word(line)) for line in lines]


def run_blocks(folder, *pages):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for page in pages:
        text = (ROOT / f"docs/{page}.md").read_text("utf-8")
        blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert blocks
        for kind, code in blocks:
            command = ["bash", "-eo", "pipefail", "-c", SMALL + code]
            command = command if kind == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
            assert done.returncode == 0, f"{page}: {code}{done.stderr.decode()[-2000:]}"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "letter.txt").write_text("Ном сайн.\n")
    (tmp_path / "terms.csv").write_text("ном,图书\n")
    return tmp_path


def test_the_tutorial(folder):
    for name, seed in (("pairs.tsv", 0), ("more.tsv", 1)):
        (folder / name).write_text(samples.as_text(map("\t".join, pairs(200, seed))))
    for side, name in enumerate(("mongolian.txt", "chinese.txt")):
        (folder / name).write_text(samples.as_text(row[side] for row in pairs(50, 2 + side)))
    run_blocks(folder, "tutorial")
    assert (folder / "letter.zh.txt").read_text().count("\n") == 1


def test_the_reference_pages(folder):
    (folder / "corpus").mkdir()
    for seed, (part, count) in enumerate({"train": 99, "valid": 5, "test": 5, "mono": 9}.items()):
        samples.write(folder / "corpus" / part, pairs(count, seed))
    for name in ("test.zh", "other.zh"):
        (folder / name).write_text(samples.as_text(row[1] for row in pairs(5, len(name))))
    (folder / "source.xml").write_text(samples.as_xml("srcset", ["Ном сайн."]))
    (folder / "fairseq_dual").symlink_to(ROOT / "fairseq_dual")
    run_blocks(folder, "text", "training", "translating", "python", "scoring", "train")
    assert "<tstset" in (folder / "submission.xml").read_text()
