import os
import re
import subprocess
import sys
from pathlib import Path

import languages
from commands import TRANSFORMER
from sacrebleu import corpus_bleu

RECIPE = Path(__file__).parents[1] / "examples/mn-zh"
QUICK = f"""
source {RECIPE}/small.sh
translator="{TRANSFORMER} --num-workers 0 --distributed-world-size 1"
supervised="--batch-size 32" game="--batch-size 16"
baseline_schedule="300 0.01 1" lm_schedule="10 0.01 1"
annealed_schedule="20 0.001 2" dual_schedule="10 0.001 2" averaged=2
"""


def test_the_recipe_ends_in_a_table_skips_what_is_done_and_refuses_stale_stages(tmp_path):
    corpus = languages.write_corpus(tmp_path, pairs=300, monolingual=100)
    (tmp_path / "quick.sh").write_text(QUICK)
    flags = f"-s aa -t bb {corpus} --preset {tmp_path}/quick.sh --out {tmp_path}/run"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run():
        environment = os.environ | {"VENV": "active", "PATH": path}
        command = [RECIPE / "run.sh", *flags.split()]
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")

    first = run()
    assert first.returncode == 0, first.stderr
    table = dict(
        re.findall(r"^\| (baseline|annealed|dual) +\| ([\d.]+)", first.stdout, re.MULTILINE)
    )
    found, wanted = (
        (tmp_path / n).read_text().splitlines() for n in ("run/dual/test.aa-bb", "test.bb")
    )
    assert list(table) == ["baseline", "annealed", "dual"]
    assert float(table["dual"]) == round(corpus_bleu(found, [wanted]).score, 1) > 10

    again = run().stdout
    assert again.count("finished before") == again.count("== ") == 10
    (tmp_path / "train.aa").write_text("changed\n")
    assert "another corpus or other settings" in run().stderr
