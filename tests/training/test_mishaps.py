"""Overflows, lack of memory, degenerate hypotheses, collapse, and stopping on time."""

import math
import shutil
from functools import partial

import pytest
import tiny
import torch
from commands import SUPERVISED, TRANSFORMER, dual, logged, train, weights
from torch.testing import assert_close

from fairseq_dual.errors import UserError
from fairseq_dual.inference.running import map_batches
from fairseq_dual.translation.monitor import WINDOW, Monitor
from fairseq_dual.translation.supervised import PackedCrossEntropy

PRECISIONS = {
    "fp16": "--fp16 --fp16-init-scale 4",
    "amp": "--amp --fp16-init-scale 4",
    "bf16": "--bf16-autocast",
}
BRIEF = "--log-interval 1 --disable-validation --batch-size 8"


@pytest.fixture(autouse=True)
def scalers_on_the_cpu(monkeypatch):
    """fairseq's handling of an overflow assumes a GPU."""
    monkeypatch.setattr(torch.Tensor, "cuda", lambda x: x)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: None)
    monkeypatch.setattr(torch.cuda.amp, "GradScaler", lambda **x: torch.amp.GradScaler("cpu", **x))


def fail_at(monkeypatch, calls, fault):
    supervised, count = PackedCrossEntropy.supervised, iter(range(10**6))

    def faulty(criterion, *args):
        loss, size, log = supervised(criterion, *args)
        return (fault(loss) if next(count) in calls else loss), size, log

    monkeypatch.setattr(PackedCrossEntropy, "supervised", faulty)


def out_of_memory(loss):
    raise torch.OutOfMemoryError("CUDA out of memory")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_low_precision_gives_both_translators_fp32s_gradient(
    data, baseline, game, tmp_path, precision
):
    # One step of plain descent shows the gradient. The pairs are left out, to show the game's.
    flags = f"{game} --optimizer sgd --lr 1 --clip-norm 0 --dropout 0 --max-update 1"
    flags += " --disable-validation --real-share 0 --batch-size 64"
    train(data, tmp_path / "exact", flags)
    train(data, tmp_path / "rough", f"{flags} {PRECISIONS[precision]}")
    start = weights(baseline)
    for direction in ("aa-bb", "bb-aa"):
        exact, rough = (
            torch.cat(
                [(x - start[k]).flatten() for k, x in weights(path).items() if direction in k]
            )
            for path in (tmp_path / name / "checkpoint_last.pt" for name in ("exact", "rough"))
        )
        assert torch.cosine_similarity(rough, exact, dim=0) > 0.9
        assert rough.norm().item() == pytest.approx(exact.norm().item(), rel=0.15)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_an_overflow_is_skipped(data, game, tmp_path, monkeypatch, precision):
    fail_at(monkeypatch, [2], lambda loss: loss * math.inf)
    output = train(data, tmp_path, f"{game} {BRIEF} {PRECISIONS[precision]} --max-update 3")
    assert "overflow" in output.split("begin training")[1]
    assert logged(output, "train_inner")[-1]["gnorm"] > 0
    assert all(x.isfinite().all() for x in weights(tmp_path / "checkpoint_last.pt").values())


def test_a_skipped_batch_takes_the_updates_earlier_ones_with_it(data, tmp_path, monkeypatch):
    flags = f"{TRANSFORMER} {SUPERVISED} {BRIEF} --bf16-autocast --update-freq 3 --max-update 1"
    norms = []
    for name, calls in {"both": [0, 2], "second": [2]}.items():
        with monkeypatch.context() as patch:
            fail_at(patch, calls, lambda loss: loss * math.inf)
            (update,) = logged(train(data, tmp_path / name, f"{flags} --dropout 0"), "train_inner")
        norms.append(update["gnorm"])
    assert norms[0] == norms[1] > 0


def test_a_run_that_only_overflows_stops(data, tmp_path, monkeypatch):
    fail_at(monkeypatch, range(999), lambda loss: loss * math.inf)
    with pytest.raises(UserError, match="in a row .* lower --max-tokens or --lr"):
        train(data, tmp_path, f"{TRANSFORMER} {SUPERVISED} {BRIEF} --bf16-autocast --max-update 99")


def test_a_run_that_only_runs_out_of_memory_stops(data, tmp_path, monkeypatch):
    fail_at(monkeypatch, range(999), out_of_memory)
    with pytest.raises(UserError, match="in a row .* lower --max-tokens or --lr"):
        train(data, tmp_path, f"{TRANSFORMER} {SUPERVISED} {BRIEF} --max-update 99")


def test_inference_halves_a_batch_that_does_not_fit():
    def lengths(batch, room):
        if len(batch) > room:
            out_of_memory(None)
        return batch.lengths.tolist()

    rows, cpu = tiny.sentences(50), torch.device("cpu")
    assert map_batches(partial(lengths, room=3), rows, device=cpu) == list(map(len, rows))
    with pytest.raises(UserError, match="lower --beam"):
        map_batches(partial(lengths, room=0), rows, device=cpu)


def test_a_batch_that_runs_out_of_memory_leaves_no_trace(data, game, tmp_path, monkeypatch):
    flags = f"{game} {BRIEF} --dropout 0 --max-update 1"
    for name, call in {"early": 0, "late": 1}.items():
        with monkeypatch.context() as patch:
            fail_at(patch, [call], out_of_memory)
            assert "recover from OOM" in train(data, tmp_path / name, flags)
    early, late = (weights(tmp_path / name / "checkpoint_last.pt") for name in ("early", "late"))
    assert_close(early, late, atol=0, rtol=0)


def with_end_bias(baseline, path, bias):
    """Translators that always end at once, or never do."""
    state = torch.load(baseline)
    for direction in ("aa-bb", "bb-aa"):
        decoder = f"translators.{direction}.decoder"
        state["model"][f"{decoder}.layer_norm.bias"][0] = 50
        state["model"][f"{decoder}.layer_norm.weight"][0] = 0
        for name in ("embed_tokens", "output_projection"):
            state["model"][f"{decoder}.{name}.weight"][:, 0] = 0
            state["model"][f"{decoder}.{name}.weight"][2, 0] = bias
    torch.save(state, path)
    return path


@pytest.mark.parametrize("bias", [2, -2], ids=["empty", "endless"])
@pytest.mark.parametrize("more", ["", "--reward-baseline none", "--dual-k 1 --policy-weight 0"])
def test_degenerate_hypotheses_at_the_position_limit_stay_finite(
    data, baseline, game, tmp_path, bias, more
):
    start = with_end_bias(baseline, tmp_path / "start.pt", bias)
    # The longest sentences have nine tokens.
    flags = f"--warm-start {start} --max-source-positions 9 --max-target-positions 9 {more}"
    output = train(data, tmp_path, f"{game} {flags} --max-update 1 --batch-size 200")
    (update,), (valid,) = logged(output, "train"), logged(output, "valid")
    assert all(map(math.isfinite, [*update.values(), valid["loss"], valid["bleu"]]))
    assert update["gnorm"] > 0
    assert (update["length_ratio_aa-bb"] > 1) == (bias < 0)


def test_a_translator_that_never_ends_is_not_taught_to_go_on(data, baseline, game, tmp_path):
    start = with_end_bias(baseline, tmp_path / "start.pt", -2)
    flags = f"{game} {BRIEF} --max-update 3 --real-share 0 --reconstruction-weight 0"
    train(data, tmp_path / "endless", f"{flags} --warm-start {start}")
    assert_close(weights(tmp_path / "endless/checkpoint_last.pt"), weights(start), atol=0, rtol=0)
    assert all(x["gnorm"] for x in logged(train(data, tmp_path / "sound", flags), "train_inner"))


@pytest.mark.slow
def test_a_collapsed_game_stops_and_keeps_its_best_checkpoint(data, game, tmp_path):
    flags = f"{game} --best-checkpoint-metric bleu --maximize-best-checkpoint-metric"
    train(data, tmp_path, f"{flags} --max-update 1 --lr 0.0001")
    best = (tmp_path / "checkpoint_best.pt").read_bytes()
    # The published estimator at full weight pushes down every hypothesis.
    ruin = "--reward-baseline none --policy-weight 1 --real-share 0 --save-interval-updates 20"
    with pytest.raises(UserError, match="collapsed.* lower --lr or --policy-weight"):
        train(data, tmp_path, f"{flags} {ruin} --lr 0.02 --max-update 200")
    assert (tmp_path / "checkpoint_best.pt").read_bytes() == best


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("length", 1, 0.6),
        ("length", 1.26, 1.78),
        ("copy_rate", 0.1, 1),
        ("repetition_rate", 0, 0.3),
        ("repetition_rate", 0.35, 0.61),
    ],
)
def test_only_a_lasting_turn_for_the_worse_is_a_collapse(name, start, end):
    monitor = Monitor()

    def see(values):
        for value in values:
            monitor.see_game("a-b", {name: value})

    see([start] * 80 + [end] * 80 + [start] * 80)  # from a cold start
    monitor.see_bleu(6)
    see([start] * 80 + [end, math.nan, start] * 3)
    with pytest.raises(UserError, match="a-b translations"):
        see([end] * 5 * WINDOW)


def test_the_game_stops_at_its_reward_threshold_also_across_a_resume(data, game, tmp_path):
    flags = f"{game} --batch-size 8 --no-eval-bleu --lr 0.0001"
    train(data, tmp_path, f"{flags} --stop-reward -9 --max-update {WINDOW - 2}")
    output = train(data, tmp_path, f"{flags} --stop-reward -9 --max-update 99")
    assert [valid["num_updates"] for valid in logged(output, "valid")] == [WINDOW]
    assert "finished already" in train(data, tmp_path, f"{flags} --stop-reward -9 --max-update 99")
    output = train(data, tmp_path, f"{flags} --stop-reward -0.01 --max-update {WINDOW + 3}")
    assert logged(output, "valid")[-1]["num_updates"] == WINDOW + 3


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("how", ["pickle", "option"])
def test_loading_runs_no_code(exported, tmp_path, monkeypatch, how):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    folder, mark = shutil.copytree(exported, tmp_path / "model"), tmp_path / "mark"
    state = torch.load(folder / "aa-bb.pt", weights_only=True)
    if how == "pickle":
        state["extra_state"]["payload"] = Payload(mark)
    else:
        code = {"adaptive_softmax_cutoff": f"open({str(mark)!r}, 'w')"}
        state["cfg"]["model"].update(code)
        vars(state["cfg"]["model"]).update(code)
    torch.save(state, folder / "aa-bb.pt")
    with pytest.raises(SystemExit, match="plain data"):
        dual(f"translate {folder} -s aa -t bb --engine torch", "bak\n")
    assert not mark.exists()
