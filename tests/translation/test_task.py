import shutil
import subprocess
import sys

import pytest
from commands import (
    LSTM,
    PLUGIN,
    QUICK,
    SUPERVISED,
    TASK,
    TRANSFORMER,
    dual,
    fairseq,
    generated,
    logged,
    train,
    weights,
)
from sacrebleu import corpus_bleu
from torch.testing import assert_close

from fairseq_dual.errors import UserError

DIRECTIONS = [("aa", "bb"), ("bb", "aa")]
FROZEN = "--lr 0 --max-update 1 --stop-min-lr -1"


@pytest.fixture(scope="module")
def stock(data, run):
    """Two checkpoints of fairseq's own task, with the NumPy values that --eval-bleu leaves."""
    for s, t in DIRECTIONS:
        flags = f"{TRANSFORMER} {SUPERVISED} --max-update 1 --eval-bleu --num-batch-buckets 2"
        flags += " --max-tokens 500"
        flags += ' --eval-bleu-args {"beam":1,"max_len_b":5} --optimizer adam'
        train(data, run / f"{s}-{t}", flags, task=f"{PLUGIN} --task translation -s {s} -t {t}")
    return [run / f"{s}-{t}/checkpoint_last.pt" for s, t in DIRECTIONS]


@pytest.mark.slow
def test_stock_checkpoints_load_with_safe_loading_on(data, stock):
    code = "import fairseq_dual.compat, sys, torch; torch.load(sys.argv[1], weights_only=True)"
    subprocess.run([sys.executable, "-c", code, stock[0]], check=True)
    flags = f"{data} {PLUGIN} -s aa -t bb --path {stock[0]} --max-len-b 3 --cpu"
    assert len(generated(fairseq("generate", flags))) == 100


@pytest.mark.parametrize(("s", "t"), DIRECTIONS)
def test_generate_interactive_and_validate_agree_in_either_direction(data, baseline, s, t):
    common = f"{data} {TASK} -s {s} -t {t} --path {baseline} --batch-size 100 {QUICK}"
    sources, references = ((data / f"text/valid.{lang}").read_text() for lang in (s, t))
    output = fairseq("generate", f"{common} --gen-subset valid --beam 4 --bpe dual")
    assert generated(output, "S") == sources.splitlines()
    typed = fairseq("interactive", f"{common} --beam 4 --bpe dual --buffer-size 100", sources)
    assert generated(typed) == generated(output)
    bleu = corpus_bleu(generated(output), [references.splitlines()]).score
    assert bleu > 20
    (valid,) = logged(fairseq("validate", common), "valid")
    assert valid["bleu"] == valid[f"bleu_{s}-{t}"] == pytest.approx(bleu, abs=0.01)
    assert valid["loss"] == valid[f"loss_{s}-{t}"] != valid[f"loss_{t}-{s}"]


@pytest.mark.slow
def test_options_that_our_search_lacks_still_take_effect(data, baseline, exported):
    flags = f"{data} -s aa -t bb --cpu --print-alignment --prefix-size 2"
    ours = fairseq("generate", f"{flags} {TASK} --path {baseline}:{baseline}")
    stock = fairseq("generate", f"{flags} --path {exported}/aa-bb.pt")
    assert len(generated(ours, "A")) == 100
    assert all(generated(ours, kind) == generated(stock, kind) for kind in "AD")
    starts = [[line.split()[:2] for line in generated(ours, kind)] for kind in "DT"]
    assert starts[0] == starts[1]


def test_an_update_is_that_of_stock_fairseq(data, stock, tmp_path):
    # fairseq's own task does not read the copying pairs.
    data = shutil.copytree(data, tmp_path / "data", ignore=shutil.ignore_patterns("copying.*"))
    flags = f"{TRANSFORMER} {SUPERVISED} --dropout 0 --batch-size 200 --max-update 2 --clip-norm 0"
    flags += " --disable-validation --adam-eps 1e-12 --lr 0.001"
    flags += " --required-batch-size-multiple 1"
    train(data, tmp_path / "ours", f"{flags} --warm-start {stock[0]},{stock[1]}")
    task = f"{PLUGIN} --task translation -s bb -t aa"
    train(
        data, tmp_path / "stock", f"{flags} --optimizer adam --finetune-from-model {stock[1]}", task
    )
    ours, wanted = (weights(tmp_path / name / "checkpoint_last.pt") for name in ("ours", "stock"))
    # A key's bias changes no attention weight, so its gradient is rounding noise.
    for name in (name for name in wanted if "k_proj.bias" not in name):
        assert_close(ours[f"translators.bb-aa.{name}"], wanted[name], atol=2e-5, rtol=0)


def test_a_warm_start_is_fresh_and_is_not_applied_again(data, baseline, tmp_path):
    start = shutil.copy(baseline, tmp_path / "start.pt")
    flags = f"{TRANSFORMER} {SUPERVISED} --warm-start {start} --best-checkpoint-metric bleu"
    flags += " --maximize-best-checkpoint-metric"
    (valid,) = logged(train(data, tmp_path, f"{flags} {FROZEN}"), "valid")
    assert valid["num_updates"] == 1
    assert valid["bleu"] == pytest.approx((valid["bleu_aa-bb"] + valid["bleu_bb-aa"]) / 2, abs=0.01)
    assert_close(weights(tmp_path / "checkpoint_best.pt"), weights(baseline))
    start.unlink()
    assert logged(train(data, tmp_path, f"{flags} --max-update 2"), "valid")[0]["num_updates"] == 2


def test_a_warm_start_does_not_resume_another_run(data, game, baseline):
    with pytest.raises(UserError, match="did not begin with --warm-start .* another --save-dir"):
        train(data, baseline.parent, f"{game} --max-update 1")


def test_a_resumed_game_ends_with_the_same_weights(data, game, tmp_path):
    flags = f"{game} --landing-updates 3 --no-eval-bleu"
    train(data, tmp_path / "whole", f"{flags} --max-update 4")
    train(data, tmp_path / "parts", f"{flags} --max-update 2")
    output = train(data, tmp_path / "parts", f"{flags} --max-update 4 --log-interval 1")
    whole, parts = (weights(tmp_path / name / "checkpoint_last.pt") for name in ("whole", "parts"))
    assert_close(parts, whole, atol=0, rtol=0)
    last = logged(output, "train_inner")[-1]
    assert last["real_pairs"] == 0
    for d in ("aa-bb", "bb-aa"):
        assert last[f"reward_{d}"] == pytest.approx(
            0.4 * last[f"r1_{d}"] + 0.6 * last[f"r2_{d}"], abs=0.002
        )
        assert 0.7 < last[f"length_ratio_{d}"] < 1.3
        assert last[f"copy_rate_{d}"] == 0
        assert last[f"repetition_rate_{d}"] < 0.2


@pytest.mark.parametrize(
    "model", [LSTM, f"{TRANSFORMER} --share-all-embeddings"], ids=["lstm", "joined"]
)
@pytest.mark.slow
def test_a_folder_from_fairseq_preprocess_trains_plays_and_generates(run, data, tmp_path, model):
    folder, joined = tmp_path / "data", "--joined-dictionary" * (model != LSTM)
    parts = f"--trainpref {run}/train --validpref {run}/valid --testpref {run}/test"
    fairseq("preprocess", f"-s aa -t bb {parts} {joined} --destdir {folder}")
    flags = f"{model} --validate-interval 1000 --save-interval 1000"
    with pytest.raises(UserError, match="--bpe-dropout needs a data folder from"):
        train(folder, tmp_path / "a", f"{flags} --bpe-dropout 0.1")
    output = train(folder, tmp_path / "a", f"{flags} --criterion cross_entropy --max-update 60")
    epochs = logged(output, "train")
    assert all(
        epochs[-1][f"loss_{s}-{t}"] < epochs[0][f"loss_{s}-{t}"] - 0.5 for s, t in DIRECTIONS
    )
    start = f"--warm-start {tmp_path}/a/checkpoint_last.pt --dual-alpha 0 --max-update 2"
    output = train(folder, tmp_path / "b", f"{flags} --criterion dual_reinforce {start}")
    assert "playing on the real pairs' side" in output
    path = tmp_path / "b/checkpoint_last.pt"
    found = generated(fairseq("generate", f"{folder} {TASK} -s bb -t aa --path {path} --cpu"))
    in_aa = [word[0] in "bdv" for line in found for word in line.split()]
    assert sum(in_aa) > 0.9 * len(in_aa)


@pytest.fixture
def other_data(data, tmp_path):
    """The same dictionary size, with two symbols exchanged."""
    folder = shutil.copytree(data, tmp_path / "other")
    first, second, *rest = (folder / "dict.bb.txt").read_bytes().splitlines(keepends=True)
    (folder / "dict.bb.txt").write_bytes(b"".join([second, first, *rest]))
    return folder


def test_other_dictionaries_stop_everything(other_data, baseline, stock, lms, pseudo, tmp_path):
    for flags, name in [
        (f"{SUPERVISED} --warm-start {baseline}", baseline),
        (f"{SUPERVISED} --warm-start {stock[0]},{stock[1]}", stock[0]),
        (f"--criterion dual_reinforce {lms}", "lm.bb/checkpoint_last.pt"),
        (f"{SUPERVISED} --pseudo-data {pseudo}", pseudo),
    ]:
        with pytest.raises(UserError, match=f"{name}.*other/dict.bb.txt"):
            train(other_data, tmp_path / "run", f"{TRANSFORMER} {flags} --max-update 1")
    with pytest.raises(UserError, match="another dict.bb.txt"):
        fairseq("generate", f"{other_data} {TASK} -s aa -t bb --path {baseline}")
    with pytest.raises(SystemExit, match="other/dict.bb.txt"):
        dual(f"export {other_data} --path {baseline} --out {tmp_path}/model")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--warm-start {stock[1]},{stock[0]}", "translates bb-aa, not aa-bb"),
        ("--warm-start {stock[0]}", "aa-bb and bb-aa, in that order"),
        ("--warm-start {run}/train.aa", "train.aa is cut short, or is not"),
        ("--encoder-layers 2", "does not fit this model"),
        ("--decoder-attention-heads 4", "--decoder-attention-heads 2, not 4"),
        ("--source-lm {run}/lm.bb/checkpoint_last.pt", "for another language"),
        ("--target-lm {stock[0]}", "is a translator"),
        ("--target-lm=", "give --target-lm"),
        ("--joined-share 2", "--joined-share must be from 0 to 1"),
        ("--share-directions --share-all-embeddings", "in place of --share-all-embeddings"),
        ("--dual-alpha 2", "--dual-alpha must be"),
        ("--anneal-step 0.1", "add --pseudo-data"),
        ("--dual-k 1 --policy-weight 1", "raise --dual-k"),
        ("--stop-reward 1", "below 0"),
        ("--stop-reward -1 --policy-weight 0", "stop with --patience"),
        ("--pseudo-data {run}/data --real-share 0", "--pseudo-data has no effect"),
        ("--sentence-avg", "--sentence-avg has no effect"),
        ("--via-lm {stock[0]}", "one path for each language of --via"),
        ("--bf16", "give --bf16-autocast"),
        ("--patience 2 --disable-validation", "--patience has no effect"),
        ("--finetune-from-model {stock[0]}", "give one of them"),
        ("--restore-file {run}/missing.pt", "there is no checkpoint"),
        ("--max-source-positions 5", "add --skip-invalid-size-inputs-valid-test"),
        ("--best-checkpoint-metric bleu", "add --maximize"),
    ],
)
def test_mistakes_stop_before_the_first_update(data, game, stock, run, tmp_path, flags, message):
    with pytest.raises(UserError, match=message):
        train(data, tmp_path, f"{game} {flags.format(stock=stock, run=run)} --max-update 1")


@pytest.mark.parametrize(
    "precision", ["--fp16 --fp16-init-scale 1 --fp16-no-flatten-grads", "--bf16-autocast"]
)
def test_low_precision_gives_the_loss_and_gradient_of_fp32(data, game, tmp_path, precision):
    flags = f"{game} --max-update 1 --dropout 0 --disable-validation --no-save"
    (exact,), (rough,) = (
        logged(train(data, tmp_path, f"{flags} {extra}"), "train") for extra in ("", precision)
    )
    for key in ("loss", "gnorm", "r1_aa-bb", "r2_bb-aa"):
        assert rough[key] == pytest.approx(exact[key], rel=0.1)


@pytest.mark.parametrize("more", ["", "--reward-baseline none --update-freq 2"])
def test_graphs_make_the_eager_update(data, game, tmp_path, monkeypatch, device, more):
    if device == "cuda":
        monkeypatch.setattr("commands.QUICK", "--distributed-world-size 1")
    flags = f"{game} --optimizer sgd --lr 0.1 --dropout 0 --max-update 4 --no-eval-bleu {more}"
    train(data, tmp_path / "eager", f"{flags} --no-cuda-graphs")
    train(data, tmp_path / "replayed", flags)
    assert_close(*(weights(tmp_path / x / "checkpoint_last.pt") for x in ("eager", "replayed")))
