"""Replayed passes against eager ones."""

import gc

import pytest
import tiny
import torch
from torch.testing import assert_close

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.graphs import Pool, bucket
from fairseq_dual.models.passes import Passes
from fairseq_dual.models.scoring import score
from fairseq_dual.search.fast import FastSearch
from fairseq_dual.search.types import SearchOptions


def test_buckets():
    assert [bucket(n) for n in (1, 8, 9, 13, 17, 32, 33, 128)] == [8, 8, 12, 16, 24, 32, 48, 128]
    assert [bucket(n, 4) for n in (64, 65, 81, 127, 1025)] == [64, 80, 96, 128, 1280]


def loss_of(model, rows, seed, k=1, longest=9):
    device = next(model.parameters()).device
    source = Sentences.from_list(tiny.sentences(rows, seed, longest))
    target = Sentences.from_list(tiny.sentences(rows * k, seed + 1, longest), k)
    weights = torch.linspace(-1, 2, rows * k, device=device)
    return score(model, source.to(device), target.to(device)).smoothed(0.1) @ weights


def assert_replays_alike(model, passes, work, tolerance=2e-4):
    """`work` runs backward passes, and returns their losses."""
    model.zero_grad()
    wanted = work(), tiny.flat_gradients(model)
    model.zero_grad()
    with passes.replaying():
        found = work(), tiny.flat_gradients(model)
    for x, y in zip(found, wanted, strict=True):
        assert (x - y).norm() <= tolerance * y.norm()


def backward(loss):
    loss.backward()
    return loss.detach()


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("name", tiny.PLAIN)
def test_replayed_passes_add_up_gradients_and_follow_the_weights(name, k, device):
    model, passes = tiny.translator(name).to(device), Passes()

    def work():
        sizes = [(5, 0), (7, 1), (13, 2), (5, 0), (6, 3)]
        return torch.stack([backward(loss_of(model, *size, k)) for size in sizes])

    assert_replays_alike(model, passes, work)
    count = len(passes.captured)
    assert 1 < count < 5
    model.load_state_dict(tiny.translator(name, seed=1).state_dict())
    assert_replays_alike(model, passes, work)
    assert len(passes.captured) == count


def test_passes_that_share_one_backward_pass(device):
    model = tiny.translator("pre-norm").to(device)

    def work():
        return backward(loss_of(model, 5, 0) * loss_of(model, 5, 2) + loss_of(model, 9, 4))

    assert_replays_alike(model, Passes(), work)


def test_padding_stays_within_the_last_position(device):
    model = tiny.translator("learned positions").to(device)
    assert_replays_alike(model, Passes(), lambda: backward(loss_of(model, 20, 0, longest=39)))


def test_casts_follow_the_weights(device):
    model, passes = tiny.translator("pre-norm").to(device), Passes()

    def work():
        with torch.autocast(device, torch.bfloat16):
            loss = loss_of(model, 7, 0)
        return backward(loss)

    for seed in (0, 1):
        model.load_state_dict(tiny.translator("pre-norm", seed).state_dict())
        assert_replays_alike(model, passes, work, tolerance=0.05)


@pytest.mark.parametrize("work", ["search", "pass"])
def test_a_graph_that_replays_wrongly_is_not_used(work, device, monkeypatch, caplog):
    model, source = tiny.translator("pre-norm").to(device), tiny.batch(7).to(device)
    record = Pool._record
    monkeypatch.setattr(Pool, "_record", lambda *args: record(*args) and (lambda: None))
    for _ in range(2):
        if work == "search":
            eager = FastSearch(model, SearchOptions(cuda_graphs=False))(source)
            assert_close(FastSearch(model, SearchOptions())(source).scores, eager.scores)
        else:
            assert_replays_alike(model, Passes(), lambda: backward(loss_of(model, 7, 0)))
    assert caplog.text.count("going on without CUDA graphs") == 1


@pytest.mark.gpu
def test_a_graph_that_is_not_captured_is_not_used(monkeypatch, caplog):
    model, record = tiny.translator("pre-norm").cuda(), Pool._record
    monkeypatch.setattr(Pool, "_record", lambda x, _: record(x, torch.ones(1, device="cuda").item))
    assert_replays_alike(model, Passes(), lambda: backward(loss_of(model, 7, 0)))
    assert "going on without CUDA graphs" in caplog.text
    assert torch.rand(9, device="cuda").std() > 0


@pytest.mark.gpu
def test_dropout_differs_between_replays_and_follows_the_seed():
    model = tiny.translator("pre-norm").cuda().train()
    with Passes().replaying():
        losses = []
        for _ in range(2):
            torch.manual_seed(0)
            losses.append([backward(loss_of(model, 7, 0)).item() for _ in range(2)])
    assert losses[0] == losses[1] and len(set(losses[0])) == 2


@pytest.mark.gpu
def test_samples_do_not_depend_on_what_was_captured_before():
    model, source = tiny.translator("pre-norm").cuda(), tiny.batch(7).to("cuda")
    search, found = FastSearch(model, SearchOptions(sampling=True)), []
    for _ in range(2):
        torch.manual_seed(0)
        found.append(search(source).sentences.tolist())
    assert found[0] == found[1]


@pytest.mark.gpu
def test_a_graph_outlives_the_others():
    model, source = tiny.translator("pre-norm").cuda(), tiny.batch(40).to("cuda")
    search = FastSearch(model, SearchOptions())
    wanted = search(source)
    FastSearch(model, SearchOptions(beam=2))(source)
    gc.collect()
    torch.cuda.empty_cache()
    bystander = torch.zeros(1 << 26, device="cuda")
    assert_close(search(source).scores, wanted.scores)
    assert not bystander.any()
