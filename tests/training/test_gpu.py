"""Every kind of training on a GPU, real or simulated, in every precision, against the CPU."""

import math
from contextlib import contextmanager

import pytest
import released
import simulated
import torch
from commands import SUPERVISED, TRANSFORMER, dual, logged, schedule, train, weights
from released import KINDS

from fairseq_dual.errors import UserError

ON_GPU = "--num-workers 0 --log-format json --distributed-world-size 1"
PRECISIONS = {
    "fp32": "",
    "fp16": "--fp16 --fp16-init-scale 1",
    "amp": "--amp --fp16-init-scale 1",
    "bf16": "--bf16-autocast",
}


@pytest.fixture(params=PRECISIONS)
def precision(request):
    return PRECISIONS[request.param]


@pytest.fixture(
    params=[
        pytest.param("simulated", marks=pytest.mark.slow),
        pytest.param("real", marks=pytest.mark.gpu),
    ]
)
def on_gpu(request):
    @contextmanager
    def switch():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("commands.QUICK", ON_GPU)
            if request.param == "real":
                yield
                return
            with simulated.install(patch) as device:
                yield
            assert device.waits, "nothing ran on the device"

    return switch


def test_a_gpu_that_torch_can_not_use_is_named(data, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("fairseq_dual.training.device._DRIVER", tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    flags = f"{TRANSFORMER} {SUPERVISED} --max-update 1 --disable-validation --no-save"
    assert "training on the CPU, as torch" in train(data, tmp_path, flags)
    assert "training on the CPU" not in train(data, tmp_path, f"{flags} --cpu")
    with simulated.install(monkeypatch), pytest.raises(UserError, match="capability 9.0"):
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100a", "compute_120"])
        train(data, tmp_path, flags)


def test_the_simulated_device_refuses_to_mix(monkeypatch):
    with simulated.install(monkeypatch):
        there = torch.ones(2).cuda() * torch.tensor(2) + torch.ones(2, device="cuda")
        assert there.is_cuda and there.cpu().is_cpu and there.tolist() == [3, 3]
        with pytest.raises(AssertionError, match="mixes devices"):
            there + torch.ones(2)


@pytest.mark.parametrize("kind", KINDS)
def test_updates_are_the_cpus(kind, precision, on_gpu, tmp_path, monkeypatch):
    released.unpack("format1", tmp_path, monkeypatch)
    data, flags = KINDS[kind]
    if data == "styles":  # they refuse --fp16, and so make up the number with eager --amp
        precision = precision.replace("--fp16 ", "--amp --no-cuda-graphs ")
    flags += " --dropout 0 --max-update 3 --no-save --lr 0.0001"
    flags += " --word-dropout 0" * (kind == "style_transformer")
    wanted = released.updates(data, "cpu", flags)
    with on_gpu():
        found = released.updates(data, "gpu", f"{flags} {precision}")
    # Swapped phrases and soft samples are drawn on the device, and rounding changes hypotheses.
    tolerance = 0.25 if precision or data == "styles" else 0.01
    for key in ("loss", "gnorm"):
        assert [x[key] for x in found] == pytest.approx([x[key] for x in wanted], rel=tolerance)


def test_validation_export_and_translation(on_gpu, tmp_path, monkeypatch):
    released.unpack("format1", tmp_path, monkeypatch)
    translate = "translate new data/text/test.aa -s aa -t bb --rerank --engine torch"
    with on_gpu():
        output = train("data", "run", "--max-update 2 --lr 0.0001", task=released.GAME)
        dual("backtranslate data --path run/checkpoint_last.pt --engine torch --out more")
        dual("export data --path run/checkpoint_last.pt --out new")
        found = dual(translate)
    assert logged(output, "valid")[-1]["bleu"] > 20
    assert found == dual(f"{translate} --cpu")


@pytest.mark.gpu
def test_a_pair_is_learnt_and_exported(data, baseline, precision, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", f"{ON_GPU} --num-workers 1")
    flags = f"{TRANSFORMER} {SUPERVISED} {precision} {schedule(600)} --save-interval-updates 200"
    assert logged(train(data, tmp_path, flags), "valid")[-1]["bleu"] > 20
    dual(f"export {data} --path {tmp_path}/checkpoint_last.pt --out {tmp_path}/model")
    command = f"translate {tmp_path}/model {data}/text/test.aa -s aa -t bb --rerank"
    assert dual(command) == dual(f"{command} --cpu --engine torch")


@pytest.mark.gpu
def test_the_game_goes_on_after_validation(data, game, precision, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    flags = f"{game} {precision} --lr 0.0005 --max-update 30 --save-interval-updates 10"
    scores = [valid["bleu"] for valid in logged(train(data, tmp_path, flags), "valid")]
    assert len(scores) == 3 and min(scores) > 20


@pytest.mark.parametrize("arch", ["lstm", "rnnsearch"])
@pytest.mark.gpu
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


@pytest.mark.gpu
def test_a_run_that_never_fits_stops(data, tmp_path, monkeypatch):
    monkeypatch.setattr("commands.QUICK", ON_GPU)
    monkeypatch.setattr(
        "fairseq_dual.models.scoring.chosen_log_probs",
        lambda *unused: torch.empty(1 << 40, device="cuda"),
    )
    with pytest.raises(UserError, match="in a row ran out of memory"):
        train(data, tmp_path, f"{TRANSFORMER} {SUPERVISED} --max-update 99")


@pytest.mark.gpu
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
