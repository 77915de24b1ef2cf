import json
import subprocess
import sys
from pathlib import Path

import pytest
from commands import dual, train, weights
from torch.testing import assert_close

import fairseq_dual


@pytest.mark.slow
def test_fairseq_hydra_train_plays_the_game_that_fairseq_train_does(
    run, data, baseline, game, tmp_path
):
    sizes = {"layers": 1, "embed_dim": 32, "ffn_embed_dim": 64, "attention_heads": 2}
    model = {"_name": "transformer", "share_decoder_input_output_embed": True}
    for side in ("encoder", "decoder"):
        model |= {f"{side}_{k}": x for k, x in (sizes | {"normalize_before": True}).items()}
    config = {
        "common": {"user_dir": str(Path(fairseq_dual.__file__).parent), "cpu": True},
        "distributed_training": {"distributed_world_size": 1},
        "task": {"_name": "dual_translation", "data": str(data), "warm_start": str(baseline)},
        "model": model,
        "criterion": {
            "_name": "dual_reinforce",
            "source_lm": f"{run}/lm.aa/checkpoint_last.pt",
            "target_lm": f"{run}/lm.bb/checkpoint_last.pt",
        },
        "optimizer": {"_name": "fused_adam", "adam_betas": "(0.9,0.98)"},
        "lr_scheduler": {"_name": "fixed"},
        "optimization": {"lr": [0.005], "max_update": 3, "clip_norm": 1},
        "dataset": {"batch_size": 32, "num_workers": 0},
        "checkpoint": {"save_dir": f"{tmp_path}/hydra"},
    }
    (tmp_path / "game.yaml").write_text(json.dumps(config))
    code = "from fairseq_cli.hydra_train import cli_main; cli_main()"
    flags = f"--config-dir {tmp_path} --config-name game"
    subprocess.run([sys.executable, "-c", code, *flags.split()], check=True, cwd=tmp_path)
    train(data, tmp_path / "plain", f"{game} --max-update 3")
    assert_close(*(weights(tmp_path / name / "checkpoint_last.pt") for name in ("hydra", "plain")))

    translations = []
    for name in ("hydra", "plain"):
        folder = tmp_path / name
        dual(f"export {data} --path {folder}/checkpoint_last.pt --out {folder}/model")
        translations.append(dual(f"translate {folder}/model -s aa -t bb --rerank", "dak bak\n"))
    assert translations[0] == translations[1] != "\n"
