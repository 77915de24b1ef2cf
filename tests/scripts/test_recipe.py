import os
import re
import subprocess
import sys
from pathlib import Path

import languages
import pytest
import styles
from commands import LSTM, TRANSFORMER
from sacrebleu import corpus_bleu

from fairseq_dual.report.run import DESCRIPTIONS

BIN = Path(sys.executable).parent
RECIPES = Path(__file__).parents[2] / "examples/mn-zh"
ENVIRONMENT = os.environ | {"VENV": "active", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
QUICK = f"""
source {RECIPES}/small.sh
translator="{TRANSFORMER} --num-workers 0 --distributed-world-size 1"
rnnsearch="{LSTM} --arch rnnsearch --num-workers 0 --distributed-world-size 1"
supervised="--batch-size 32" game="--batch-size 16" online=""
exporting="--tune-lines 20 --tune-once"
baseline_schedule="300 0.01 1" lm_schedule="10 0.01 1"
annealed_schedule="20 0.001 2" dual_schedule="10 0.001 2"
"""

pytestmark = pytest.mark.skipif(not (BIN / "fairseq-dual").exists(), reason="needs an install")


@pytest.fixture
def recipe(tmp_path):
    corpus = languages.write_corpus(tmp_path, pairs=300, monolingual=100)

    def run(name, flags="", preset=""):
        (tmp_path / "quick.sh").write_text(QUICK + preset)
        flags = f"-s aa -t bb {corpus} --preset {tmp_path}/quick.sh --out {tmp_path}/run {flags}"
        command = [RECIPES / name, *flags.split()]
        return subprocess.run(command, env=ENVIRONMENT, capture_output=True, encoding="utf-8")

    return run


def table(done):
    """Each system's first figure: BLEU from aa to bb, or style accuracy."""
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^\| (\S+) +\| +([\d.]+)", done.stdout, re.MULTILINE)
    return {name: float(bleu) for name, bleu in rows}


@pytest.mark.slow
def test_the_recipe_ends_in_a_table_skips_what_is_done_and_refuses_stale_stages(recipe, tmp_path):
    def run(flags=""):
        return recipe("run.sh", f"--rounds 2 {flags}", "averaged=2")

    scores = table(run())
    found, wanted = (
        (tmp_path / n).read_text().splitlines() for n in ("run/dual/test.aa-bb", "test.bb")
    )
    assert list(scores) == ["baseline", "annealed", "dual"]
    assert scores["dual"] == round(corpus_bleu(found, [wanted]).score, 1) > 10
    assert "annealed/pseudo" in (tmp_path / "run/annealed/train.log").read_text()
    assert not list(tmp_path.glob("run/*/pseudo")) + list(tmp_path.glob("run/*/checkpoint_last.pt"))
    assert list((tmp_path / "run/dual/tensorboard/train").glob("events.*"))
    assert not list(tmp_path.glob("run/*/checkpoint_[0-9]*"))

    commands = (tmp_path / "run/commands.sh").read_text()
    assert table(run()) == scores
    assert (
        tmp_path / "run/commands.sh"
    ).read_text() == f"{commands}# report\nfairseq-dual report .\n"
    assert "another corpus or other settings" in run("--arch rnnsearch").stderr
    (tmp_path / "train.aa").write_text("changed\n")
    assert "another corpus or other settings" in run().stderr


def bash(script):
    command = ["bash", "-c", f"set -euo pipefail; source {RECIPES.parent}/{script}"]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, encoding="utf-8").strip()


@pytest.mark.parametrize(
    ("cards", "wanted"), [("9.0", "auto"), ("12.0 7.0", "cu126"), ("[N/A]", None), ("", None)]
)
def test_the_build_of_torch_suits_the_oldest_card(cards, wanted, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("pip", "uv"):
        (tmp_path / "bin" / name).symlink_to("/bin/echo")
    driver = f"nvidia-smi() {{ printf '%s\\n' {cards}; [[ '{cards}' ]]; }}"
    output = bash(f"environment.sh; {driver}; install_torch {tmp_path}")
    assert re.findall(r"--torch-backend (\w+)", output) == [wanted] * bool(wanted)


def test_too_small_a_disk_is_refused_before_any_work(recipe, tmp_path):
    assert "needs 99,999,999 GB" in recipe("run.sh", preset="disk_gb=99999999").stderr
    assert not (tmp_path / "run/data").exists()


def test_a_recipe_leaves_a_users_folder_alone(recipe, tmp_path):
    assert "holds other files" in recipe("run.sh", f"--out {tmp_path}").stderr
    assert not list(tmp_path.glob(".*"))


@pytest.mark.slow
def test_the_ablation_gives_its_controls_as_many_updates(recipe, tmp_path):
    scores = table(recipe("ablation.sh", f"--arch rnnsearch --full {tmp_path}/train"))
    assert list(scores) == [x for x in DESCRIPTIONS if x not in ("start", "filtered")]

    def updates(*names):
        logs = ((tmp_path / "run" / name / "train.log").read_text() for name in names)
        return sum(int(re.findall(r'"valid_num_updates": "(\d+)', log)[-1]) for log in logs)

    assert updates("annealed", "dual") == updates("annealed", "online") == updates("supervised")
    assert updates("ceiling") == updates("baseline", "supervised") == 330


@pytest.mark.slow
def test_the_four_segmentations_are_compared(recipe, tmp_path):
    scores = table(recipe("segmentation.sh", preset='baseline_schedule="20 0.01 1"'))
    assert set(scores) == {"char", "word", "bpe", "word+bpe"}
    char, word = ((tmp_path / f"run/{x}/data/dict.bb.txt").read_text() for x in ("char", "word"))
    assert "pak " in word
    assert "pak " not in char


@pytest.mark.slow
def test_the_style_recipe_ends_in_a_table(tmp_path):
    recipe = RECIPES.with_name("style-transfer")
    (tmp_path / "quick.sh").write_text(
        f"""source {recipe}/small.sh
        batches="--batch-size 16 --num-workers 0 --distributed-world-size 1"
        transformer="--encoder-layers 1 --encoder-embed-dim 32" turns="--pretrain-updates 180"
        turns_schedule="200 0.01 1" lm_schedule="2 0.01 1"
        """
    )
    flags = f"{styles.write_corpus(tmp_path, ['cold', 'hot'])} --preset {tmp_path}/quick.sh"
    command = [recipe / "run.sh", *flags.split(), "--out", tmp_path / "run"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    assert table(done)["multi-class/test"] > 90


@pytest.mark.slow
def test_the_plain_commands_learn_the_pair(data, tmp_path):
    command = [RECIPES.with_name("by-hand.sh"), data, "aa", "bb", tmp_path]
    environment = ENVIRONMENT | {"UPDATES": "60"}
    output = subprocess.check_output(command, env=environment, encoding="utf-8")
    assert float(re.search(r"^chrF +([\d.]+)", output, re.MULTILINE)[1]) > 20
