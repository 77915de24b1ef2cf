"""Benchmarks must measure what they claim to."""

from pathlib import Path

import scripted
import torch
from commands import train, weights
from samples import write


def test_the_stock_baseline_makes_the_same_update(data, game, baseline, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import stock_dual  # noqa: F401

    # With so large an epsilon, Adam's first step is nearly the gradient itself.
    start, steps = weights(baseline), []
    for criterion in ("dual_reinforce", "stock_dual"):
        flags = f"--criterion {criterion} --dropout 0 --max-update 1 --disable-validation"
        train(data, tmp_path / criterion, f"{game} {flags} --adam-eps 1 --lr 1")
        end = weights(tmp_path / criterion / "checkpoint_last.pt")
        steps.append(torch.cat([(end[name] - start[name]).flatten() for name in start]))
    assert (steps[0] - steps[1]).norm() < 1e-3 * steps[0].norm()


def test_the_ordinary_text_benchmark_sees_what_is_lost(cyrillic, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from ordinary_text import Trial

    lines = [f"Ном {word} морь сайн гэр." for word in scripted.WORDS]
    prefix = write(tmp_path / "test", [(x, scripted.word_for_word(x)) for x in lines])
    trial = Trial(scripted.model(cyrillic)[0], prefix, "mn", "zh")
    rows = dict([*trial.paragraphs(), *trial.variants(), *trial.insertions(), *trial.glossary()])
    assert set(rows.values()) == {"+0.0", "100.0%"}

    trial.translate = lambda lines: ["书本马匹很好房间。"] * len(lines)
    assert set(dict(trial.insertions()).values()) == {"0.0%"}
    assert all(float(change) < -10 for _, change in trial.paragraphs())
