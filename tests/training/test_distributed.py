"""Two ranks on the CPU, through gloo."""

import json
from unittest import mock

import pytest
import torch
from commands import SUPERVISED, TRANSFORMER, logged, train, weights
from fairseq.data import data_utils
from fairseq.models import distributed_fairseq_model
from processes import ranks, together
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

from fairseq_dual.translation.supervised import PackedCrossEntropy
from fairseq_dual.translation.task import DualTranslationTask

# Plain gradient descent, so that a gradient of the wrong size shows in the weights.
EXACT = "--optimizer sgd --lr 0.1 --clip-norm 0 --dropout 0 --log-interval 1"
SPLITS = ("train", "copying")


def rank(data, folder, flags, number, out_of_memory=()):
    """Trains, and leaves its log, its batches and its own last weights."""
    step, supervised = DualTranslationTask.train_step, PackedCrossEntropy.supervised
    seen, state = [], {}

    def spy(task, sample, model, **kwargs):
        state.update(model=model, update=kwargs["update_num"])
        seen.extend([] if kwargs["ignore_grad"] else [sample["aa-bb"]["id"].tolist()])
        return step(task, sample, model, **kwargs)

    def failing(criterion, *args):
        if criterion.training and state["update"] in out_of_memory:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return supervised(criterion, *args)

    def on_cpu(module, device_ids, output_device, **options):
        return DistributedDataParallel(module, **options)

    torch.set_num_threads(1)
    with (
        mock.patch.object(DualTranslationTask, "train_step", spy),
        mock.patch.object(PackedCrossEntropy, "supervised", failing),
        mock.patch.object(distributed_fairseq_model, "DistributedDataParallel", on_cpu),
    ):
        (folder / f"log.{number}").write_text(train(data, folder, flags))
    (folder / f"seen.{number}").write_text(json.dumps(seen))
    torch.save(list(state["model"].parameters()), folder / f"weights.{number}")


def on_ranks(count, data, folder, flags, out_of_memory=((), ())):
    """The first rank's log and all the batches, once the ranks are seen to agree."""
    folder.mkdir(exist_ok=True)
    own = ranks(count) if count > 1 else [""]
    calls = [(data, folder, f"{own[n]} {flags}", n, out_of_memory[n]) for n in range(count)]
    assert together(rank, *calls) == [0] * count
    first, *others = (torch.load(folder / f"weights.{n}") for n in range(count))
    for other in others:
        assert_close(other, first, atol=0, rtol=0)
    seen = [batch for n in range(count) for batch in json.loads((folder / f"seen.{n}").read_text())]
    return (folder / "log.0").read_text(), seen


@pytest.mark.parametrize("wrapper", ["legacy_ddp", "pytorch_ddp"])
@pytest.mark.slow
def test_two_ranks_are_one_with_update_freq_2_though_shards_are_uneven(
    data, game, tmp_path, wrapper
):
    flags = f"{game} {EXACT} --batch-size 504 --required-batch-size-multiple 1 --max-epoch 1"
    one, batches = on_ranks(1, data, tmp_path / "one", f"{flags} --update-freq 2")
    two, shared = on_ranks(2, data, tmp_path / "two", f"{flags} --ddp-backend {wrapper}")
    # The second rank's last batch is empty, and so is its part of the valid set.
    assert len(batches) == 3
    assert sorted(shared) == sorted(batches)
    assert_close(*(weights(tmp_path / name / "checkpoint_last.pt") for name in ("one", "two")))
    for tag, keys in [("train", ["gnorm", "real_pairs", "reward_aa-bb"]), ("valid", ["bleu"])]:
        (ours,), (wanted,) = logged(two, tag), logged(one, tag)
        assert [ours[key] for key in keys] == pytest.approx([wanted[key] for key in keys], abs=0.01)


@pytest.mark.parametrize("wrapper", ["legacy_ddp", "pytorch_ddp"])
@pytest.mark.slow
def test_ranks_stay_in_step_when_one_or_all_run_out_of_memory(data, game, tmp_path, wrapper):
    flags = f"{game} {EXACT} --max-update 3 --disable-validation --ddp-backend {wrapper}"
    log, _ = on_ranks(2, data, tmp_path, flags, out_of_memory=([1], [0, 1]))
    updates = logged(log, "train_inner")
    assert [update["real_pairs"] for update in updates] == [64, 0, 128]
    assert [update["gnorm"] > 0 for update in updates] == [True, False, True]


@pytest.mark.parametrize(("before", "after"), [(1, 2), (2, 1), (2, 2)])
@pytest.mark.slow
def test_an_epoch_goes_on_where_it_was_on_any_number_of_ranks(data, tmp_path, before, after):
    flags = f"{TRANSFORMER} {SUPERVISED} --batch-size 16 --disable-validation"
    _, first = on_ranks(before, data, tmp_path, f"{flags} --max-update {4 // before}")
    _, rest = on_ranks(after, data, tmp_path, f"{flags} --max-epoch 1")
    assert len(first) == 4
    pairs = sum(len(data_utils.load_indexed_dataset(f"{data}/{x}.aa-bb.aa")) for x in SPLITS)
    assert sorted(index for batch in first + rest for index in batch) == list(range(pairs))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_the_default_wrapper_on_two_gpus(data, game, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", "--distributed-world-size 2")
    train(data, tmp_path, f"{game} --fp16 --lr 0.0005 --max-update 20")
    assert all(x.isfinite().all() for x in weights(tmp_path / "checkpoint_last.pt").values())
