"""Under our tasks, each option of fairseq's commands works as in stock, or is refused by name."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

import pytest
import released
import torch
from commands import PLUGIN, QUICK, TASK, fairseq, generated, logged, train, weights
from fairseq.dataclass.configs import GenerationConfig
from released import PAIR, STYLE_TRANSFORMER, SUPERVISED
from torch.testing import assert_close

from fairseq_dual.errors import UserError

OURS = f"{TASK} -s aa -t bb --path dual/checkpoint_last.pt"
STOCK = f"{PLUGIN} -s aa -t bb --path model/aa-bb.pt"
STYLES = f"styles {PLUGIN} --task style_transfer --path style_transformer/checkpoint_last.pt"
SEARCH = "--cpu --num-workers 0 --beam 2 --max-len-b 12"

GENERATE = [
    "--nbest 2",
    "--max-len-a 0.5 --max-len-b 1",
    "--min-len 9",
    "--match-source-len",
    "--unnormalized",
    "--lenpen 3 --unkpen 1 --temperature 2",
    "--no-early-stop --no-beamable-mm --no-seed-provided --sacrebleu",
    "--score-reference",
    "--prefix-size 2",
    "--no-repeat-ngram-size 2",
    "--sampling --sampling-topk 1 --nbest 2",
    "--sampling --sampling-topp 0.01 --nbest 2",
    "--diverse-beam-groups 2 --diverse-beam-strength 2 --required-batch-size-multiple 1",
    "--diversity-rate 1",
    "--print-alignment",
    "--print-alignment soft",
    "--lm-path lm.bb/checkpoint_last.pt --lm-weight 0.5",
    "--post-process sentencepiece",
    "--bpe dual",
    "--gen-subset valid --batch-size 7",
    "--max-source-positions 8 --skip-invalid-size-inputs-valid-test",
]
TESTED_APART = "--replace-unk --constraints --retain-dropout --retain-dropout-modules"
# For speech, or for models that decode in parallel: stock `translation` has no use for them.
OTHER_MODELS = "_name|.*_mt|iter_decode_.*|retain_iter_history|print_step|decoding_format|eos_token"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    released.unpack("format1", tmp_path, monkeypatch)
    shutil.copy("data/dict.bb.txt", "data/dict.txt")  # where --lm-path looks


def assert_same_output(ours, stock):
    assert generated(ours, "H")
    for kind in "STHDC":
        assert generated(ours, kind) == generated(stock, kind)
    assert scores_in(ours) == pytest.approx(scores_in(stock), abs=1e-3)


def scores_in(output):
    """And alignments, in the order of the data."""
    lines = sorted(re.findall(r"^([HPA]-\d+)\t([^\t\n]*)", output, re.MULTILINE), key=itemgetter(0))
    return [float(x) for _, line in lines for x in re.findall(r"\d[\d.]*(?:e-?\d+)?", line)]


def test_the_table_has_every_option_of_generation():
    named = set(re.findall(r"--([\w-]+)", " ".join([SEARCH, *GENERATE, TESTED_APART])))
    wanted = {x.name for x in fields(GenerationConfig) if not re.fullmatch(OTHER_MODELS, x.name)}
    assert wanted <= {name.replace("-", "_") for name in named}


@pytest.mark.parametrize("flags", GENERATE)
def test_generate_prints_what_stock_prints(flags):
    assert_same_output(*(fairseq("generate", f"data {x} {SEARCH} {flags}") for x in (OURS, STOCK)))


def test_dropout_is_retained():
    plain, kept = (
        generated(fairseq("generate", f"data {OURS} {SEARCH} {flags}"), "P")
        for flags in ("", "--retain-dropout --retain-dropout-modules ['TransformerDecoder']")
    )
    assert plain != kept


def test_an_ensemble():
    ours, stock = (f"{x}:{x.split()[-1]}" for x in (OURS, STOCK))
    assert_same_output(*(fairseq("generate", f"data {x} {SEARCH}") for x in (ours, stock)))


def test_replace_unk_is_refused():
    with pytest.raises(UserError, match="--replace-unk"):
        fairseq("interactive", f"data {OURS} {SEARCH} --replace-unk", "bak\n")


@pytest.mark.parametrize("flags", ["", "--constraints", "--constraints unordered --nbest 2"])
def test_interactive_prints_what_stock_prints(flags):
    text = "▁bak ▁vek ▁bim" + "\t▁pok\t▁tel" * bool(flags) + "\n"
    assert_same_output(
        *(fairseq("interactive", f"data {x} {SEARCH} {flags}", text) for x in (OURS, STOCK))
    )


def test_a_constraint_in_raw_text_is_segmented_as_a_translation():
    output = fairseq(
        "interactive", f"data {OURS} {SEARCH} --bpe dual --constraints", "bak vek\tpok\n"
    )
    assert generated(output, "S") == ["▁bak ▁vek"] and generated(output, "C") == ["▁pok"]


def test_no_bigram_comes_twice():
    def repeating(flags):
        lines = generated(fairseq("generate", f"data {OURS} {SEARCH} --min-len 12 {flags}"), "H")
        return sum(len(set(pairwise(x.split()))) < len(x.split()) - 1 for x in lines)

    assert repeating("") > repeating("--no-repeat-ngram-size 2") == 0


@pytest.mark.parametrize("path", ["dual", "style_transformer"])
def test_generate_without_the_task_names_it(path):
    with pytest.raises(UserError, match="needs --task (dual_tr|style_tr)"):
        fairseq("generate", f"data {PLUGIN} -s aa -t bb --path {path}/checkpoint_last.pt")


@pytest.mark.parametrize(
    "flag", ["--score-reference", "--prefix-size 1", "--print-alignment", "--match-source-len"]
)
def test_styles_refuse_what_needs_references_or_positions(flag):
    with pytest.raises(UserError, match=flag.split()[0]):
        fairseq("generate", f"{STYLES} -s cold -t hot {flag}")


def test_validate_scores_the_styles_that_it_is_given():
    scores = [
        logged(fairseq("validate", f"{STYLES} {QUICK} --batch-size 99 {x}"), "valid")[0]
        for x in ("", "-s cold -t hot", "-s hot -t cold")
    ]
    for key in ("loss", "accuracy"):
        both, there, back = (score[key] for score in scores)
        assert both == pytest.approx((there + back) / 2, abs=0.01)
    assert scores[1]["loss"] != scores[2]["loss"]


@pytest.mark.parametrize(
    "flags",
    [
        "--bf16",
        "--memory-efficient-bf16",
        "--memory-efficient-fp16",
        "--use-bmuf",
        "--zero-sharding os",
        "--ddp-backend slowmo",
        "--quantization-config-path q.yaml",
        "--required-seq-len-multiple 8",
    ],
)
@pytest.mark.parametrize(
    ("data", "run"), [("data", SUPERVISED), ("styles", STYLE_TRANSFORMER)], ids=["pairs", "styles"]
)
def test_train_refuses_by_name(data, run, flags):
    with pytest.raises(UserError, match=flags.split()[0]):
        released.updates(data, "new", f"{run} --max-update 1 {flags}")


@pytest.mark.parametrize(
    "flags",
    [
        "--left-pad-source False",
        "--upsample-primary 2",
        "--truncate-source",
        "--load-alignments",
        "--num-batch-buckets 2",
        "--eval-bleu-args {}",
        "--eval-tokenized-bleu",
    ],
)
def test_options_of_the_stock_task_alone_are_unknown(flags, capsys):
    with pytest.raises(SystemExit):
        released.updates("data", "new", f"{SUPERVISED} {flags}")
    assert f"unrecognized arguments: {flags.split()[0]}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags",
    [
        "--sentence-avg",
        "--label-smoothing 0.2 --report-accuracy",
        "--ignore-prefix-size 1",
        "--criterion cross_entropy",
        "--update-freq 2 --batch-size 200",
        "--lr-scheduler inverse_sqrt --warmup-updates 5 --warmup-init-lr 0.001",
        "--memory-efficient-fp16 --fp16-init-scale 1 --optimizer adam",
        "--checkpoint-activations",
        "--curriculum 1 --grouped-shuffling --update-epoch-batch-itr True",
    ],
)
def test_an_update_moves_a_translator_as_stock_does(flags):
    """One batch holds all the pairs, and without clipping the two directions do not meet."""
    common = f"--dropout 0 --batch-size 400 --max-update 1 --clip-norm 0 --adam-eps 1e-3 {flags}"
    common += " --disable-validation --required-batch-size-multiple 1"
    # Our gradient is divided by both directions' tokens, which Adam cancels but for its epsilon.
    train(
        "data",
        "ours",
        f"{common} --warm-start model/aa-bb.pt,model/bb-aa.pt --adam-eps 5e-4",
        SUPERVISED,
    )
    stock = SUPERVISED.replace("dual_translation", "translation")
    train("data", "stock", f"{common} --finetune-from-model model/aa-bb.pt", stock)
    start, wanted = weights("model/aa-bb.pt"), weights("stock/checkpoint_last.pt")
    ours = weights("ours/checkpoint_last.pt")
    steps = [
        torch.cat([(x[prefix + name].float() - start[name]).flatten() for name in start])
        for x, prefix in ((ours, "translators.aa-bb."), (wanted, ""))
    ]
    assert (steps[0] - steps[1]).norm() < 0.05 * steps[1].norm()


@pytest.mark.parametrize(
    ("data", "run"), [("data", SUPERVISED), ("styles", STYLE_TRANSFORMER)], ids=["pairs", "styles"]
)
def test_the_moving_average_follows_the_weights(data, run):
    flags = "--store-ema --ema-decay 0.5 --max-update 2 --save-interval-updates 1"
    released.updates(data, "new", f"{run} {flags}")
    first, second = (torch.load(f"new/checkpoint_1_{n}.pt") for n in (1, 2))
    name = next(x for x in first["model"] if x.endswith("decoder.layers.0.fc1.weight"))
    before, after = (state["extra_state"]["ema"][name] for state in (first, second))
    assert_close(after, (before + second["model"][name]) / 2)
    assert not before.equal(after)


def copy_split(old, new, folder="data"):
    for path in Path("data").glob(f"{old}.aa-bb.*"):
        shutil.copy(path, Path(folder) / path.name.replace(old, new))


def test_numbered_splits_stay_apart_unless_combined():
    copy_split("test", "valid1")
    copy_split("valid", "test1")
    flags = "--max-update 1 --no-eval-bleu --no-save --required-batch-size-multiple 1"
    output = train(
        "data",
        "new",
        f"{flags} --valid-subset valid,valid1 --ignore-unused-valid-subsets",
        SUPERVISED,
    )
    assert [logged(output, split)[0]["bsz"] for split in ("valid", "valid1")] == [200, 200]
    output = train("data", "new", f"{flags} --combine-val", SUPERVISED)
    assert logged(output, "valid")[0]["bsz"] == 400
    assert len(generated(fairseq("generate", f"data {OURS} {SEARCH}"))) == 100


def test_folders_joined_by_colons_take_turns():
    Path("shard").mkdir()
    copy_split("valid", "train", "shard")
    flags = "--max-epoch 3 --batch-size 200 --no-eval-bleu --no-save"
    first, second, third = (
        x["real_pairs"] for x in logged(train("data:shard", "new", flags, SUPERVISED), "train")
    )
    assert first == third > second == 200
    assert generated(fairseq("generate", f"data:shard {OURS} {SEARCH} --bpe dual"))


@pytest.mark.parametrize("kind", ["cached", "lazy", "raw"])
def test_each_kind_of_dataset_trains_alike(kind):
    losses = []
    for name in ("mmap", kind):
        parts = f"--trainpref data/text/test --validpref data/text/valid --dataset-impl {name}"
        fairseq("preprocess", f"-s aa -t bb {parts} --destdir {name}")
        output = train(name, "new", f"--max-update 2 --no-save --dataset-impl {name}", SUPERVISED)
        losses.append([logged(output, split)[0]["loss"] for split in ("train", "valid")])
    assert losses[0] == losses[1]


def test_the_best_two_are_kept_though_the_score_falls():
    flags = "--warm-start supervised/checkpoint_last.pt --max-update 3 --eval-beam 1"
    flags += " --lr 0.3 --lr-scheduler inverse_sqrt --warmup-updates 1 --warmup-init-lr 0"
    flags += " --keep-best-checkpoints 2 --save-interval-updates 1 --best-checkpoint-metric bleu"
    output = train("data", "new", f"{flags} --maximize-best-checkpoint-metric", SUPERVISED)
    scores = [valid["bleu"] for valid in logged(output, "valid")]
    kept = [torch.load(x)["extra_state"]["val_loss"] for x in Path("new").glob("*best_bleu*")]
    assert scores[0] == max(scores) and sorted(kept) == sorted(scores)[-2:]


def test_continue_once_resumes_another_folders_run():
    flags = f"{SUPERVISED} --continue-once supervised/checkpoint_last.pt --max-update 600"
    assert "finished already" in train("data", "new", "", flags)


def test_finetuning_with_another_dictionary_names_it():
    first, second, *rest = Path("data/dict.bb.txt").read_bytes().splitlines(keepends=True)
    Path("data/dict.bb.txt").write_bytes(b"".join([second, first, *rest]))
    with pytest.raises(UserError, match="another dict.bb.txt"):
        train("data", "new", "--finetune-from-model dual/checkpoint_last.pt", SUPERVISED)


def test_nan_weights_stop_validation_with_a_cause():
    state = torch.load("dual/checkpoint_last.pt")
    state["model"]["translators.aa-bb.decoder.layers.0.fc1.weight"].fill_(torch.nan)
    torch.save(state, "dual/checkpoint_last.pt")
    with pytest.raises(UserError, match="aa-bb translator's loss is NaN"):
        fairseq("validate", f"data {OURS} {QUICK} --batch-size 99")


def test_an_option_may_be_computed_from_plain_data():
    flags = "--arch fconv --encoder-layers [(8,3)]*list(range(1,4))[0] --decoder-layers [(8,3)]"
    run = f"{TASK} -s aa -t bb --max-update 1 --encoder-embed-dim 8 --decoder-embed-dim 8"
    assert released.updates("data", "new", f"{run} {flags}")


def test_the_languages_default_to_those_of_the_pairs():
    assert (
        "loss_aa-bb"
        in released.updates("data", "new", f"{PAIR.replace('-s aa -t bb', '')} --max-update 1")[0]
    )


def test_the_user_dir_works_after_the_package_was_imported():
    code = "import fairseq_dual; from fairseq_cli.generate import cli_main; cli_main()"
    command = [sys.executable, "-c", code, *f"data {OURS} {SEARCH}".split()]
    checkout = {"PYTHONPATH": str(Path(__file__).parents[2])}  # the package may not be installed
    assert generated(subprocess.check_output(command, text=True, env=os.environ | checkout))
