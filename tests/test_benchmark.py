"""The speed baseline must do the same work as we do."""

from pathlib import Path

import torch
from commands import train, weights


def test_the_stock_baseline_makes_the_same_update(data, game, baseline, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import stock_dual  # noqa: F401

    # With so large an epsilon, Adam's first step is nearly the gradient itself.
    start, steps = weights(baseline), []
    for criterion in ("dual_reinforce", "stock_dual"):
        flags = f"--criterion {criterion} --dropout 0 --max-update 1 --disable-validation"
        train(data, tmp_path / criterion, f"{game} {flags} --adam-eps 1 --lr 1")
        end = weights(tmp_path / criterion / "checkpoint_last.pt")
        steps.append(torch.cat([(end[name] - start[name]).flatten() for name in start]))
    assert (steps[0] - steps[1]).norm() < 1e-3 * steps[0].norm()
