"""int8 and narrow beams are taken only where valid holds."""

import pytest
import tiny
from commands import dual

from fairseq_dual.inference import unexported
from fairseq_dual.inference.ctranslate2_engine import CTranslate2Engine
from fairseq_dual.inference.shortcuts import Quality, take_shortcuts


def is_int8(path):
    return b"weight_scale" in (path / "model.bin").read_bytes()


@pytest.mark.parametrize(
    ("results", "wanted"),
    [
        ({(True, 4): (29.8, 1.0), (True, 2): (29.9, 1.0)}, (True, 2)),
        ({(True, 4): (30.0, 1.0), (True, 2): (29.8, 1.0), (True, 3): (30.1, 0.99)}, (True, 3)),
        ({(True, 4): (30.0, 1.0), (True, 2): (31.0, 0.9), (True, 3): (29.0, 1.0)}, (True, 4)),
        ({(True, 4): (29.6, 1.0), (False, 2): (30.0, 1.0)}, (False, 2)),
        ({(True, 4): (31.0, 0.9), (False, 2): (29.0, 1.0), (False, 3): (29.0, 1.0)}, (False, 4)),
    ],
)
def test_shortcuts_go_only_as_far_as_bleu_and_length_hold(results, wanted, tmp_path):
    network, path = tiny.translator("pre-norm").requires_grad_(False), tmp_path / "network"

    def measure(beam):
        return Quality(*results[is_int8(path), beam])

    beam = take_shortcuts(network, path, (2, 3, 4), measure, Quality(30.0, 1.0))
    assert (is_int8(path), beam) == wanted


@pytest.fixture
def searches(monkeypatch):
    """The size and the beam of each search, where 100 lines of valid are enough for a trial."""
    seen, search = [], CTranslate2Engine.search

    def spy(self, direction, sources, decoding):
        seen.append((len(sources), decoding.beam))
        return search(self, direction, sources, decoding)

    monkeypatch.setattr(CTranslate2Engine, "search", spy)
    monkeypatch.setattr(Quality, "holds", lambda self, full, loss: 5 < self.bleu < 100)
    monkeypatch.setattr(unexported, "LEAST_LINES", 100)
    monkeypatch.setattr(unexported, "_WORTH_A_TRIAL", 300)
    return seen


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--sentences 300", [(100, 4), (100, 4), (100, 1), (300, 1)]),
        ("--sentences 300 --beam 3", [(100, 3), (100, 3), (300, 3)]),
        ("--sentences 299", [(299, 4)]),
    ],
)
def test_back_translation_tries_shortcuts_once_for_a_long_job(
    flags, wanted, searches, data, baseline, tmp_path
):
    for _ in range(2):  # the second finds the job finished
        dual(f"backtranslate {data} --path {baseline} --cpu {flags} --out {tmp_path}/pseudo")
    assert searches == 2 * wanted
