"""What each released format stored must open, resume and translate."""

from itertools import pairwise
from pathlib import Path

import pytest
import released
from commands import dual
from released import CROSS_ALIGNMENT, GAME, STYLE_TRANSFORMER, SUPERVISED

import fairseq_dual
from fairseq_dual.folders import FORMAT


@pytest.fixture(autouse=True, params=range(1, FORMAT + 1))
def stored(request, tmp_path, monkeypatch):
    released.unpack(f"format{request.param}", tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("data", "run", "flags", "done"),
    [
        ("data", "supervised", SUPERVISED, 600),
        ("data", "dual", GAME, 2),
        ("styles", "style_transformer", f"{STYLE_TRANSFORMER} --pretrain-updates 300", 302),
        ("styles", "cross_alignment", f"{CROSS_ALIGNMENT} --pretrain-updates 20", 22),
    ],
    ids=["supervised", "dual", "style_transformer", "cross_alignment"],
)
def test_a_run_resumes(data, run, flags, done):
    logs = released.updates(data, run, f"{flags} --max-update {done + 2}")
    assert [log["num_updates"] for log in logs] == [done + 1, done + 2]
    assert all(log["gnorm"] > 0 for log in logs)


def repeats(line):
    bigrams = list(pairwise(line.split()))
    return len(set(bigrams)) < len(bigrams)


@pytest.mark.parametrize(
    ("data", "run", "model", "s", "t"),
    [
        ("data", "dual", "model", "aa", "bb"),
        ("styles", "style_transformer", "rewriter", "cold", "hot"),
    ],
)
def test_a_model_translates_as_it_did_and_so_does_a_new_export(data, run, model, s, t):
    dual(f"export {data} --path {run}/checkpoint_last.pt --out new")
    engine = "ctranslate2" if Path(model, "ctranslate2").exists() else "torch"
    for folder in (model, "new"):
        found = dual(
            f"translate {folder} {data}/text/test.{s} -s {s} -t {t} --lenpen 1 --engine {engine}"
        )
        stored = Path(f"test.{s}-{t}").read_text().splitlines()
        # Later releases keep a model from repeating itself.
        pairs = [x for x in zip(found.splitlines(), stored, strict=True) if not repeats(x[1])]
        assert len(pairs) > 30 and all(now == then for now, then in pairs)


def test_a_model_loses_nothing_and_has_a_confidence():
    (found,) = fairseq_dual.load("model").translate_detailed(
        ["bak vek 4096 {x} bim"], "aa", "bb", rerank=True
    )
    assert "4096" in found.text and "{x}" in found.text and 0 < found.confidence < 1
