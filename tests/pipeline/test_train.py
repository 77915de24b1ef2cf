"""`train`, with real commands."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import languages
import pytest
from commands import TRANSFORMER

import fairseq_dual

BIN = Path(sys.executable).parent
PRESET = f"""
translator="{TRANSFORMER} --num-workers 0 --distributed-world-size 1"
language_model="--arch transformer_lm --decoder-layers 1 --decoder-embed-dim 16 --batch-size 16"
supervised="--batch-size 32" game="--batch-size 16" exporting="--tune-lines 20 --tune-once"
baseline_schedule="300 0.01 6" lm_schedule="2 0.01 1"
annealed_schedule="2 0.001 1" dual_schedule="3 0.3 1"
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BIN / "fairseq-dual").exists(), reason="needs an install"),
]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    languages.write_corpus(tmp_path, pairs=400, monolingual=1)
    (tmp_path / "quick.sh").write_text(PRESET)
    return [BIN / "fairseq-dual", "train", "-s", "aa", "-t", "bb", "--train", "train"]


def systems(run):
    results = json.loads(Path(run, "results.json").read_text())
    (only,) = results["sets"].values()
    return results["model"], {x["name"]: x for x in only["systems"]}


def test_a_killed_run_resumes_alone_keeps_its_best_model_and_can_be_gone_on_from(command):
    run = Path("lr=1,b=2 at 17:00")
    first = [*command, "--preset", "quick.sh", "--out", run]
    with subprocess.Popen(first) as process:
        while not (run / "baseline/checkpoint_last.pt").exists():
            assert process.poll() is None
            time.sleep(0.05)
        second = subprocess.run(first, capture_output=True, text=True)
        process.kill()
    assert "another run is training into" in second.stderr
    subprocess.run(first, check=True)
    log = (run / "baseline/train.log").read_text()
    assert "Loaded checkpoint" in log and log.count("done training") == 1

    model, rows = systems(run)  # the game's rate ruins it
    assert model == "baseline" and rows["dual"]["valid_bleu"] < rows["baseline"]["valid_bleu"]
    assert rows["baseline"]["mean"]["bleu"] > 10

    valid = ["--valid", run / "data/text/valid"]
    again = [*command, *valid, "--from", run / "model", "--minutes", "0.1", "--out", "more"]
    subprocess.run(again, check=True)
    start = systems("more")[1]["start"]
    assert start["mean"]["bleu"] == pytest.approx(rows["baseline"]["mean"]["bleu"], abs=5)
    assert Path("more/model/dict.bb.txt").read_text() == (run / "data/dict.bb.txt").read_text()


def test_a_dry_run_is_a_script_that_makes_the_model(command):
    Path("quick.sh").write_text(PRESET.replace("3 0.3", "3 0.0001"))
    script = subprocess.check_output(
        [*command, "--preset", "quick.sh", "--out", "run", "--dry-run"]
    )
    assert not Path("run").exists()
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], check=True, env=environment)
    (found,) = fairseq_dual.load("run/model").translate(["bak vak bel"], "aa", "bb")
    assert [word[0] for word in found.split()][:3] == ["p", "w", "p"]
