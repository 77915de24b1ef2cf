"""Style transfer through the commands, on generated styles."""

import json
import math
import shutil

import pytest
import samples
import styles
import torch
from commands import PLUGIN, dual, fairseq, generated, logged, schedule, train, weights
from processes import ranks, together
from sacrebleu import corpus_bleu
from torch.testing import assert_close

import fairseq_dual
from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError
from fairseq_dual.style.folder import StyleFolder

STYLES = list(styles.ADJECTIVES)
TASK = f"{PLUGIN} --task style_transfer"
TRANSFORMER = (
    "--arch style_transformer --criterion style_transfer --encoder-layers 1 "
    "--encoder-embed-dim 32 --discriminator-steps 1 --generator-steps 1"
)
AUTOENCODER = (
    "--arch cross_alignment --criterion cross_alignment --embed-dim 32 --content-dim 48 "
    "--style-dim 8 --filters 8"
)


def train_styles(folder, save_dir, flags, names=STYLES):
    task = f"{TASK} --styles {','.join(names)}"
    return train(folder, save_dir, f"--batch-size 16 --lr 0.01 --eval-beam 1 {flags}", task)


def share_right(folder, model, source="cold", target="hot"):
    inputs = (folder / f"text/test.{source}").read_text()
    outputs = dual(f"translate {model} -s {source} -t {target}", inputs)
    return styles.share_right(inputs.splitlines(), outputs.splitlines(), target)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    raw = tmp_path_factory.mktemp("styles")
    dual(f"prepare {styles.write_corpus(raw, STYLES)} --segment word --out {raw}/data")
    return raw / "data"


@pytest.fixture(scope="module")
def trained(folder):
    """The log of a run in the folder "run", whose best checkpoint is exported to "model"."""
    flags = f"{TRANSFORMER} {schedule(360)} --pretrain-updates 300 --save-interval-updates 120"
    log = train_styles(folder, folder.parent / "run", flags)
    dual(f"export {folder} --path {folder.parent}/run/checkpoint_best.pt --out {folder.parent}/new")
    (folder.parent / "new").rename(folder.parent / "model")
    return log


def test_three_styles_are_learnt_with_the_content_intact(folder, trained):
    for source, target in zip(STYLES, STYLES[1:] + STYLES[:1], strict=True):
        for direction in ((source, target), (target, source)):
            assert share_right(folder, folder.parent / "model", *direction) > 0.75


@pytest.mark.parametrize(
    ("flags", "least"),
    [
        (f"{TRANSFORMER} --phrase-swaps 0 --no-straight-through --word-dropout 0.1", 0.7),
        (f"{AUTOENCODER} --dropout 0 --lr 0.015", 0.3),
    ],
    ids=["style_transformer", "cross_alignment"],
)
@pytest.mark.slow
def test_the_published_losses_alone_learn_the_styles(folder, tmp_path, flags, least):
    train_styles(folder, tmp_path, f"{flags} --pretrain-updates 200 {schedule(450)}", STYLES[:2])
    dual(f"export {folder} --path {tmp_path}/checkpoint_best.pt --out {tmp_path}/model")
    assert share_right(folder, tmp_path / "model") > least


def test_the_best_checkpoint_has_the_highest_mean_of_accuracy_and_bleu(folder, trained):
    records = logged(trained, "valid")
    means = [math.sqrt(record["accuracy"] * record["self_bleu"]) for record in records]
    assert [record["score"] for record in records] == pytest.approx(means, abs=0.01)
    best = torch.load(folder.parent / "run/checkpoint_best.pt", weights_only=True)
    assert best["extra_state"]["val_loss"] == pytest.approx(max(means), abs=0.01)


def test_patience_stops_a_run_whose_score_stands_still(folder, tmp_path):
    flags = f"{TRANSFORMER} --lr 1e-12 --patience 2 --validate-interval-updates 1 --max-update 9"
    assert len(logged(train_styles(folder, tmp_path, flags), "valid")) == 3


def test_every_interface_writes_the_same(folder, trained):
    text = (folder / "text/test.wet").read_text()
    flags = f"{folder} {TASK} -s wet -t cold --path {folder.parent}/run/checkpoint_best.pt"
    flags += " --bpe dual --beam 4 --cpu --num-workers 0 --max-len-b 20"
    wanted = fairseq_dual.load(folder.parent / "model").translate(text.splitlines(), "wet", "cold")
    assert generated(fairseq("generate", flags)) == wanted
    assert generated(fairseq("generate", f"{flags} --diverse-beam-groups 1")) == wanted  # stock's
    assert (
        generated(fairseq("interactive", f"{flags} --buffer-size 40 --batch-size 40", text))
        == wanted
    )


@pytest.mark.parametrize(
    "model", [f"{TRANSFORMER} --word-dropout 0.1 --dropout 0.1", AUTOENCODER], ids=["st", "ca"]
)
def test_a_run_resumes_exactly_in_the_middle_of_a_turn(folder, tmp_path, model):
    flags = f"{model} --pretrain-updates 2 --discriminator-steps 2 --disable-validation"
    for name, updates in (("whole", 9), ("parts", 3), ("parts", 9)):
        train_styles(folder, tmp_path / name, f"{flags} --max-update {updates}")
    whole, parts = (weights(tmp_path / name / "checkpoint_last.pt") for name in ("whole", "parts"))
    assert_close(parts, whole, atol=0, rtol=0)


def test_transfers_of_the_longest_sentences_stay_within_the_positions(tmp_path):
    for style, words in {"cold": "icy", "hot": "very very fiery"}.items():
        lines = [f"{a} {words} {b}" for a in styles.NOUNS for b in styles.NOUNS]
        (tmp_path / f"train.{style}").write_text(
            "\n".join([*lines, *(f"{x} bak bak" for x in lines)])
        )
        (tmp_path / f"valid.{style}").write_text(words)
    prefixes = f"--train {tmp_path}/train --valid {tmp_path}/valid"
    dual(f"prepare --styles cold,hot {prefixes} --segment word --out {tmp_path}/data")
    flags = f"{TRANSFORMER} --max-source-positions 8 --pretrain-updates 9 --max-update 20"
    log = train_styles(tmp_path / "data", tmp_path / "run", flags, STYLES[:2])
    assert "skipping 144 hot sentences of more than 6 tokens" in log
    assert logged(log, "valid")[-1]["num_updates"] == 20


@pytest.mark.slow
def test_on_two_ranks_an_update_moves_only_its_own_member(folder, tmp_path):
    flags = f"{TRANSFORMER} --pretrain-updates 1 --max-update 4 --save-interval-updates 1"
    flags += " --bf16-autocast"
    assert together(train_styles, *((folder, tmp_path, f"{flags} {x}") for x in ranks(2))) == [0, 0]
    saved = [weights(tmp_path / f"checkpoint_1_{update}.pt") for update in range(1, 5)]
    moved = [
        {name.split(".")[0] for name in a if not a[name].equal(b[name])}
        for a, b in zip(saved, saved[1:], strict=False)
    ]
    assert moved == [{"discriminator"}, {"generator"}, {"discriminator"}]


@pytest.mark.parametrize(
    ("flags", "names", "message"),
    [
        (f"{AUTOENCODER} --criterion style_transfer", STYLES, "takes --criterion"),
        (f"{TRANSFORMER} --generator-steps 0", STYLES, "--generator-steps must be at least 1"),
        (TRANSFORMER, ["cold"], "two or more"),
        (TRANSFORMER, ["cold", "dry"], "no dictionary"),
    ],
)
def test_a_wrong_run_is_refused(folder, tmp_path, flags, names, message):
    with pytest.raises(UserError, match=message):
        train_styles(folder, tmp_path, f"{flags} --max-update 1", names)


def test_a_run_does_not_resume_with_other_styles(folder, trained, tmp_path):
    shutil.copy(folder.parent / "run/checkpoint_last.pt", tmp_path)
    with pytest.raises(UserError, match="not trained on these styles"):
        train_styles(folder, tmp_path, TRANSFORMER, STYLES[:2])


def test_evaluate_gives_known_accuracies_and_sacrebleus_and_fairseqs_figures(tmp_path):
    corpus = styles.write_corpus(tmp_path, STYLES[:2], lines=200)
    ways = [Direction("cold", "hot"), Direction("hot", "cold")]
    inputs, outputs, references = [], [], []
    for way in ways:
        lines = (tmp_path / f"test.{way.source}").read_text().splitlines()
        right = [" ".join([styles.ADJECTIVES[way.target][0], *styles.content(x)]) for x in lines]
        mostly = right[:30] + lines[30:]
        (tmp_path / f"test.{way.source}.ref0").write_text("\n".join(right), encoding="utf-16")
        (tmp_path / f"system.{way}").write_text("\r\n".join(mostly), encoding="utf-8-sig")
        shutil.copy(tmp_path / f"test.{way.source}", tmp_path / f"valid.{way.source}")
        inputs, outputs, references = inputs + lines, outputs + mostly, references + right
    dual(f"prepare {corpus} --segment word --out {tmp_path}/data")
    task = f"{PLUGIN} --task language_modeling --sample-break-mode eos"
    flags = "--arch transformer_lm --decoder-layers 1 --decoder-embed-dim 16 --max-update 5"
    log = train(tmp_path / "data/lm", tmp_path / "lm", flags, task)

    command = f"evaluate {tmp_path}/data {tmp_path}/system --lm {tmp_path}/lm/checkpoint_last.pt"
    copy, system = json.loads(dual(f"{command} --json"))["systems"].values()
    assert (copy["accuracy"], system["accuracy"]) == (0, 75)
    assert system["self_bleu"] == corpus_bleu(outputs, [inputs]).score
    assert system["reference_bleu"] == corpus_bleu(outputs, [references]).score
    assert system["mean"] == math.sqrt(75 * system["reference_bleu"])
    assert copy["perplexity"] == pytest.approx(logged(log, "valid")[-1]["ppl"], rel=1e-3)

    (tmp_path / "system.hot-cold").write_text("one line\n")
    with pytest.raises(SystemExit, match="test.hot, line 2: has no partner"):
        dual(command)


def test_chinese_styles_are_known_by_their_script_and_lose_nothing(tmp_path):
    lines = [chinese for _, chinese in samples.pairs(60)]
    for name, own in {
        "train.a": lines[:25],
        "train.b": lines[25:50],
        "valid.a": lines[50:55],
    }.items():
        (tmp_path / name).write_text("\n".join(own), encoding="gb18030")
    command = f"prepare --styles a,b --train {tmp_path}/train --valid {tmp_path}/valid"
    with pytest.raises(SystemExit, match="found no .*valid.b"):
        dual(f"{command} --out {tmp_path}/data")
    (tmp_path / "valid.b").write_text("\n".join([lines[0], "", *lines[55:]]))
    assert "a: word+bpe" in dual(f"{command} --out {tmp_path}/data")

    data = StyleFolder(tmp_path / "data", ("a", "b"))
    text = Detokenizer(data, "a")
    assert data.language == "zh"
    assert [text(row) for row in data.sample("a")] == lines[1:25]  # the first is held out
    assert [text(row.tolist()) for row in data.text("valid", "b")] == [lines[0], "", *lines[55:]]
