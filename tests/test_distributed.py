"""An update has several backward passes, and torch's wrapper must still share all of them."""

import pytest
import torch
from commands import train
from fairseq.distributed import ModuleProxyWrapper
from torch.nn.parallel import DistributedDataParallel

from fairseq_dual.tasks.dual_translation import DualTranslationTask


@pytest.fixture
def one_rank():
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    yield
    torch.distributed.destroy_process_group()


def test_each_whole_gradient_is_reduced_once(data, game, tmp_path, monkeypatch, one_rank):
    step, checked = DualTranslationTask.train_step, []

    def doubled(state, bucket):
        future = torch.futures.Future()
        future.set_result(bucket.buffer() * 2)
        return future

    def both_ways(task, model, optimizer, **kwargs):
        wrapped = DistributedDataParallel(model)
        wrapped.register_comm_hook(None, doubled)
        gradients = []
        for own in (model, ModuleProxyWrapper(wrapped)):
            optimizer.zero_grad()
            result = step(task, model=own, optimizer=optimizer, **kwargs)
            gradients.append(torch.cat([p.grad.flatten() for p in model.parameters()]))
        torch.testing.assert_close(gradients[1], 2 * gradients[0])
        checked.append(gradients[0].norm())
        return result

    monkeypatch.setattr(DualTranslationTask, "train_step", both_ways)
    train(data, tmp_path, f"{game} --dropout 0 --max-update 1 --disable-validation --no-save")
    assert checked[0] > 0
