"""Every kind of training on a GPU, in every precision, against the CPU."""

import math

import pytest
import released
import torch
from commands import SUPERVISED, TRANSFORMER, dual, logged, schedule, train, weights
from released import KINDS

from fairseq_dual.errors import UserError

pytestmark = pytest.mark.gpu

ON_GPU = "--log-format json --distributed-world-size 1"
PRECISIONS = {
    "fp32": "",
    "fp16": "--fp16 --fp16-init-scale 1",
    "amp": "--amp --fp16-init-scale 1",
    "bf16": "--bf16-autocast",
}


@pytest.fixture(params=PRECISIONS)
def precision(request):
    return PRECISIONS[request.param]


@pytest.mark.parametrize("kind", KINDS)
def test_updates_are_the_cpus(kind, precision, tmp_path, monkeypatch):
    released.unpack("format1", tmp_path, monkeypatch)
    data, flags = KINDS[kind]
    flags += " --dropout 0 --max-update 3 --no-save --lr 0.0001"
    flags += " --word-dropout 0" * (kind == "style_transformer")
    wanted = released.updates(data, "cpu", flags)
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    found = released.updates(data, "gpu", f"{flags} {precision}")
    # Swapped phrases and soft samples are drawn on the device, and rounding changes hypotheses.
    tolerance = 0.25 if precision or data == "styles" else 0.01
    for key in ("loss", "gnorm"):
        assert [x[key] for x in found] == pytest.approx([x[key] for x in wanted], rel=tolerance)


def test_a_pair_is_learnt_and_exported(data, baseline, precision, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    flags = f"{TRANSFORMER} {SUPERVISED} {precision} {schedule(600)} --save-interval-updates 200"
    assert logged(train(data, tmp_path, flags), "valid")[-1]["bleu"] > 20
    dual(f"export {data} --path {tmp_path}/checkpoint_last.pt --out {tmp_path}/model")
    command = f"translate {tmp_path}/model {data}/text/test.aa -s aa -t bb --rerank"
    assert dual(command) == dual(f"{command} --cpu --engine torch")


def test_the_game_goes_on_after_validation(data, game, precision, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    flags = f"{game} {precision} --lr 0.0005 --max-update 30 --save-interval-updates 10"
    scores = [valid["bleu"] for valid in logged(train(data, tmp_path, flags), "valid")]
    assert len(scores) == 3 and min(scores) > 20


@pytest.mark.parametrize("arch", ["lstm", "rnnsearch"])
def test_recurrent_layers_never_compute_in_unscaled_fp16(data, arch, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    seen = set()

    def see(module, inputs, output):
        if isinstance(module, torch.nn.RNNBase):
            seen.add(output[0].data.dtype)

    flags = f"--arch {arch} --encoder-embed-dim 32 --decoder-embed-dim 32 --bf16-autocast"
    flags += " --criterion dual_reinforce --dual-alpha 0 --max-update 2"
    with torch.nn.modules.module.register_module_forward_hook(see):
        output = train(data, tmp_path, flags)
    assert math.isfinite(logged(output, "valid")[-1]["loss"])
    assert seen and torch.float16 not in seen


def test_a_run_that_never_fits_stops(data, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    monkeypatch.setattr(
        "fairseq_dual.models.scoring.chosen_log_probs",
        lambda *unused: torch.empty(1 << 40, device="cuda"),
    )
    with pytest.raises(UserError, match="in a row ran out of memory"):
        train(data, tmp_path, f"{TRANSFORMER} {SUPERVISED} --max-update 99")


def test_a_checkpoint_moves_between_devices(data, tmp_path, monkeypatch):
    flags = f"{TRANSFORMER} {SUPERVISED} --no-eval-bleu --dropout 0"
    train(data, tmp_path / "cpu", f"{flags} --max-update 6")
    for updates, place in [(2, ON_GPU), (4, "--cpu"), (6, ON_GPU)]:
        monkeypatch.setattr("commands.QUICK", place)
        train(data, tmp_path / "both", f"{flags} --max-update {updates}")
    found, wanted = (weights(tmp_path / x / "checkpoint_last.pt") for x in ("both", "cpu"))
    # A key's bias changes no attention weight, so its gradient is rounding noise.
    for name in (name for name in wanted if "k_proj.bias" not in name):
        torch.testing.assert_close(found[name].cpu(), wanted[name], atol=1e-3, rtol=0)
