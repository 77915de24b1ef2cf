from argparse import Namespace
from copy import deepcopy

import pytest
import tiny
import torch
from commands import PLUGIN, SUPERVISED, TRANSFORMER, train
from torch.testing import assert_close

from fairseq_dual.errors import UserError
from fairseq_dual.training.muon import Muon, mark_matrices, orthogonalised


@pytest.mark.parametrize("shape", [(3, 8, 40), (3, 40, 8)])
def test_only_the_singular_values_change(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    matrices *= torch.tensor([1e-3, 1, 1e3])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    middle = left.mT @ orthogonalised(matrices) @ right.mT
    values = middle.diagonal(dim1=1, dim2=2)
    assert_close(middle, values.diag_embed(), atol=1e-4, rtol=0)
    assert ((values - 1).abs() < 0.35).all()


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")
@pytest.mark.parametrize("name", ["post-norm", "learned positions", "lstm"])
def test_steps_are_those_of_torchs_muon_and_adam(name):
    start = tiny.translator(name)
    ours, theirs = deepcopy(start), deepcopy(start)
    mark_matrices(ours)
    cfg = Namespace(lr=[0.01], adam_betas="(0.9, 0.999)", adam_eps=1e-8, weight_decay=0.5)
    matrices = {x for k, x in theirs.named_parameters() if ".layers." in k or ".lstm." in k}
    matrices |= {x for k, x in theirs.named_parameters() if ".attention." in k or "_proj." in k}
    matrices = {x for x in matrices if x.ndim == 2}
    optimizers = [
        Muon(cfg, ours.parameters()),
        torch.optim.Muon(list(matrices), 0.01, 0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam([x for x in theirs.parameters() if x not in matrices], 0.01),
    ]
    for _ in range(3):
        for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for before, a, b in zip(*(x.parameters() for x in (start, ours, theirs)), strict=True):
        assert (a - b).norm() < 0.05 * (b - before).norm()  # torch's is in bfloat16


def test_a_stock_task_is_refused(data, tmp_path):
    flags = f"{TRANSFORMER} {SUPERVISED} --optimizer muon --max-update 1"
    with pytest.raises(UserError, match="muon is for --task dual_translation"):
        train(data, tmp_path, flags, task=f"{PLUGIN} --task translation -s aa -t bb")
