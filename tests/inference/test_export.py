import json
import subprocess
import sys
from pathlib import Path

import ctranslate2
import pytest
import torch
from commands import (
    LSTM,
    PLUGIN,
    SUPERVISED,
    TASK,
    TRANSFORMER,
    dual,
    fairseq,
    generated,
    train,
    weights,
)
from samples import as_text
from torch.testing import assert_close

import fairseq_dual
from fairseq_dual.checkpoints.flags import architecture_flags
from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction

# Runs where neither the plugin nor its allowance for safe loading has been imported.
WITHOUT_US = """
import json, sys
from fairseq.models.transformer import TransformerModel
from fairseq_cli.generate import cli_main
model, data, pieces = sys.argv[1:]
hub = TransformerModel.from_pretrained(model, "aa-bb.pt")
print("hub", json.dumps(hub.translate(json.loads(pieces), beam=4)))
sys.argv[1:] = f"{data} -s aa -t bb --path {model}/aa-bb.pt --beam 4 --cpu".split()
sys.argv += ["--required-batch-size-multiple", "1"]
cli_main()
assert "fairseq_dual" not in sys.modules
"""


@pytest.fixture(scope="module")
def pieces(data, sources):
    return dual(f"encode {data} -l aa", as_text(sources)).splitlines()


@pytest.mark.slow
def test_stock_fairseq_and_from_pretrained_accept_it(exported, data, baseline, pieces):
    wanted = fairseq("generate", f"{data} {TASK} -s aa -t bb --path {baseline} --beam 4 --cpu")
    arguments = [sys.executable, "-c", WITHOUT_US, exported, data, json.dumps(pieces)]
    output = subprocess.check_output(arguments, encoding="utf-8")
    assert generated(output) == generated(wanted, "H")
    hub = next(line for line in output.splitlines() if line.startswith("hub "))
    assert json.loads(hub.removeprefix("hub ")) == generated(wanted, "H")


@pytest.mark.slow
def test_ctranslate2_accepts_it(exported, data, baseline, pieces, tmp_path):
    flags = f"--model_path {exported}/aa-bb.pt --data_dir {exported} --output_dir {tmp_path}/ct2"
    subprocess.run(
        [sys.executable, "-m", "ctranslate2.converters.fairseq", *flags.split()], check=True
    )
    found = ctranslate2.Translator(f"{tmp_path}/ct2").translate_batch(
        [line.split() for line in pieces], beam_size=1
    )
    greedy = fairseq("generate", f"{data} {TASK} -s aa -t bb --path {baseline} --beam 1 --cpu")
    # Each cuts off a looping translation at its own length.
    wanted = [line.split()[:20] for line in generated(greedy, "H")]
    assert [result.hypotheses[0][:20] for result in found] == wanted


def test_fairseq_interactive_reads_raw_text_with_it(exported, sources, plain_translations):
    flags = f"{exported} {PLUGIN} -s aa -t bb --path {exported}/aa-bb.pt --bpe dual --beam 4 --cpu"
    flags += " --max-len-a 2 --max-len-b 10"
    assert generated(fairseq("interactive", flags, as_text(sources[:5]))) == plain_translations[:5]


def test_it_holds_no_path_of_the_run(exported, run):
    files = [path for path in exported.rglob("*") if path.is_file()]
    assert not [path for path in files if str(run).encode() in path.read_bytes()]


@pytest.mark.parametrize("model", [TRANSFORMER, LSTM], ids=["transformer", "lstm"])
def test_checkpoints_are_averaged(data, tmp_path, model):
    flags = "--max-update 3 --save-interval-updates 1 --disable-validation --batch-size 8"
    train(data, tmp_path, f"{model} {SUPERVISED} {flags}")
    paths = sorted(tmp_path.glob("checkpoint_1_*.pt"))
    dual(f"export {data} --path {' '.join(map(str, paths))} --out {tmp_path}/model")
    saved = [weights(path) for path in paths]
    for name, x in weights(tmp_path / "model/bb-aa.pt").items():
        assert_close(x, sum(each[f"translators.bb-aa.{name}"] for each in saved) / 3)
    assert (
        len(fairseq_dual.load(tmp_path / "model").translate(["pak"], "bb", "aa", rerank=True)) == 1
    )


def test_a_side_spelt_in_characters_is_not_cut_short(run, data, tmp_path):
    parts = f"--train {run}/train --valid {run}/valid"
    dual(f"prepare -s aa -t bb {parts} --segment aa=word,bb=char --out {tmp_path}/data")
    folder, direction = DataFolder(tmp_path / "data", ("aa", "bb")), Direction("aa", "bb")
    sources, targets = folder.pairs("valid", direction)
    assert (targets.sizes > 2 * sources.sizes + 10).any()
    assert (targets.sizes <= folder.length_limit(direction) * sources.sizes + 10).all()
    assert folder.length_limit(direction.reverse) == 2


@pytest.mark.parametrize("direction", [Direction("aa", "bb"), Direction("bb", "aa")])
@pytest.mark.parametrize(("engine", "alike"), [("torch", 48), ("ctranslate2", 42)])  # fp32, int8
def test_pseudo_pairs_have_real_targets_and_translated_sources(
    data, baseline, exported, direction, engine, alike, tmp_path
):
    dual(f"backtranslate {data} --path {baseline} --engine {engine} --cpu --out {tmp_path}/pseudo")
    real, made = DataFolder(data, direction), DataFolder(tmp_path / "pseudo", direction)
    synthetic, targets = made.pairs_named("train", direction)
    assert [t.tolist() for t in targets] == [t.tolist() for t in real.monolingual(direction.target)]
    texts = [
        [made.dictionaries[lang].string(side[n], "sentencepiece") for n in range(50)]
        for lang, side in zip(direction, (synthetic, targets), strict=True)
    ]
    model = fairseq_dual.load(exported, engine=engine)
    plain = model.translate(texts[1], *direction.reverse, lenpen=1)
    # `translate` mends a marker that the model made up.
    assert sum(map(str.__eq__, texts[0], plain)) >= alike


def test_a_full_disk_is_named(data, baseline, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "fairseq_dual.translation.export.translator_path", lambda *_: Path("/dev/full")
    )
    with pytest.raises(SystemExit, match="the disk is full, so .*model was not written"):
        dual(f"export {data} --path {baseline} --out {tmp_path}/model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "network", [f"{TRANSFORMER} --activation-fn gelu", "--arch rnnsearch --encoder-embed-dim 8"]
)
def test_an_exported_models_flags_build_it_again(network, data, tmp_path):
    once = f"{SUPERVISED} --max-update 1 --disable-validation"
    train(data, tmp_path, f"{network} {once}")
    dual(f"export {data} --path {tmp_path}/checkpoint_last.pt --tune-lines 1 --out {tmp_path}/m")
    flags = architecture_flags(Checkpoint(tmp_path / "m/aa-bb.pt").model_options)
    start = f"--warm-start {tmp_path}/m/aa-bb.pt,{tmp_path}/m/bb-aa.pt --lr 0"
    train(data, tmp_path / "again", f"{flags} {start} {once}")
    before, after = (weights(x / "checkpoint_last.pt") for x in (tmp_path, tmp_path / "again"))
    torch.testing.assert_close(after, before)
