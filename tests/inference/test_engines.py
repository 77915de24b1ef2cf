"""CTranslate2 against torch, behind the one interface."""

import math
import os
import shutil
import subprocess
import sys
from argparse import Namespace

import pytest
import tiny
from commands import dual
from sacrebleu import corpus_bleu

import fairseq_dual
from fairseq_dual.checkpoints.to_ctranslate2 import suits_ctranslate2, to_ctranslate2
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError
from fairseq_dual.folders import ctranslate2_path
from fairseq_dual.inference.choice import ENGINES
from fairseq_dual.inference.ctranslate2_engine import CTranslate2Engine, _results
from fairseq_dual.inference.engine import Decoding
from fairseq_dual.inference.tuning import Trial, Tuner

WAY = Direction("aa", "bb")
LANGUAGE_MODEL = {key: x for key, x in tiny.TRANSFORMER.items() if key.startswith("decoder")}
LANGUAGE_MODEL |= {"decoder_input_dim": 16, "decoder_output_dim": 16, "max_target_positions": 64}
SOURCES, TARGETS = tiny.sentences(12, longest=20), tiny.sentences(12, seed=1)


def converted(model, folder, network=WAY, **options):
    to_ctranslate2(model, ctranslate2_path(folder, network), **options)
    return CTranslate2Engine(folder, pytest.fail)


def as_lists(sentences):
    return [x.tolist() for x in sentences]


@pytest.mark.parametrize("name", tiny.PLAIN)
def test_log_probabilities_are_fairseqs(name, tmp_path):
    model = tiny.translator(name).requires_grad_(False)
    assert suits_ctranslate2(model)
    found = converted(model, tmp_path).log_probs(WAY, as_lists(SOURCES), as_lists(TARGETS))
    assert found == pytest.approx(tiny.plain_log_probs(model, SOURCES, TARGETS), abs=2e-3)


def test_int8_is_near_and_leaves_the_model_as_it_was(tmp_path):
    model = tiny.translator("pre-norm").requires_grad_(False)
    engine = converted(model, tmp_path, int8=True)
    found = engine.log_probs(WAY, as_lists(SOURCES), as_lists(TARGETS))
    assert found == pytest.approx(tiny.plain_log_probs(model, SOURCES, TARGETS), rel=0.1)


def test_int8_does_not_overflow_on_the_largest_weights(tmp_path):
    model = tiny.translator("pre-norm").requires_grad_(False)
    for name, weight in model.named_parameters():
        if weight.dim() == 2 and "embed_" not in name:
            weight.copy_(0.2 * weight.sign())
    engine = converted(model, tmp_path, int8=True)
    found = engine.log_probs(WAY, as_lists(SOURCES), as_lists(TARGETS))
    assert found == pytest.approx(tiny.plain_log_probs(model, SOURCES, TARGETS), rel=0.015)


def test_fluency_is_fairseqs(tmp_path):
    model = tiny.build("transformer_lm", LANGUAGE_MODEL).requires_grad_(False)
    found = converted(model, tmp_path, "bb").fluency("bb", as_lists(TARGETS))
    assert found == pytest.approx(tiny.plain_log_probs(model, [None] * 12, TARGETS), abs=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"encoder_normalize_before": True},
        {"encoder_attention_heads": 4},
        {"activation_fn": "tanh"},
        {"no_token_positional_embeddings": True},
        {"decoder_output_dim": 12},
    ],
    ids=str,
)
def test_what_it_would_compute_otherwise_is_not_converted(options):
    assert not suits_ctranslate2(tiny.build("transformer", tiny.TRANSFORMER | options))


@pytest.mark.parametrize("name", ENGINES)
def test_a_score_is_the_log_probability_less_the_penalties(name, exported):
    engine = fairseq_dual.load(exported, cpu=True, engine=name).translator(*WAY).engine
    sources = [[4 + n % 9 for n in range(length)] + [2] for length in (2, 8, 13)]
    decoding = Decoding(beam=4, lenpen=0.5, max_len_a=9, end_penalty=2)
    targets, scores = zip(*(own[0] for own in engine.search(WAY, sources, decoding)), strict=True)
    log_probs = engine.log_probs(WAY, sources, targets)
    # Short phrases are spared the end penalty.
    wanted = [
        (x - n) / len(t) ** 0.5 for n, x, t in zip((0, 1, 2), log_probs, targets, strict=True)
    ]
    assert scores == pytest.approx(wanted, abs=0.01)


def test_endless_output_stops_within_the_last_position(tmp_path):
    model = tiny.translator("learned positions").requires_grad_(False)
    model.decoder.output_projection.weight[2] = 0
    (found,) = converted(model, tmp_path).search(WAY, [[5] * 30 + [2]], Decoding(1, 1))
    assert len(found[0].tokens) == 40 and found[0].tokens[-1] == 2


def test_the_engines_translate_equally_well(exported, data, sources):
    references = [(data / "text/test.bb").read_text().splitlines()]
    models = [fairseq_dual.load(exported, cpu=True, engine=name) for name in ENGINES]
    for options in ({}, {"rerank": True}, {"beam": 300}):
        ours, theirs = (
            corpus_bleu(x.translate(sources, *WAY, **options), references) for x in models
        )
        assert theirs.score == pytest.approx(ours.score, abs=2.5)


@pytest.mark.parametrize("name", ENGINES)
def test_the_search_runs_up_to_its_limits_and_is_refused_beyond(name, exported, sources):
    model = fairseq_dual.load(exported, cpu=True, engine=name)
    for options in ({"beam": 1000}, {"lenpen": 10}, {"lenpen": -10}):
        (found,) = model.translate_detailed(sources[:1], *WAY, **options)
        assert found.text and math.isfinite(found.nbest[0][1])
    for options in ({"beam": 1001}, {"nbest": 1001}, {"lenpen": 1000}, {"lenpen": math.nan}):
        with pytest.raises(UserError, match="at most 1,000|between -10 and 10"):
            model.translate_detailed([], *WAY, **options)


@pytest.mark.parametrize("name", ENGINES)
def test_a_line_does_not_depend_on_its_neighbours(name, exported, sources):
    model = fairseq_dual.load(exported, cpu=True, engine=name)
    lines = [*sources[:30], " ".join(sources[:3]), "bak " * 20]
    assert model.translate(lines, *WAY) == [model.translate([x], *WAY)[0] for x in lines]


FORKING = """
import os, signal, sys, fairseq_dual
signal.alarm(60)
model = fairseq_dual.load(sys.argv[1], cpu=True)
wanted = model.translate(["bak vek"], "aa", "bb")
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(30)
assert model.translate(["bak vek"], "aa", "bb") == wanted
"""


def test_a_forked_process_can_use_a_model_and_exit(exported):
    subprocess.run([sys.executable, "-c", FORKING, exported], check=True)


def test_few_batches_are_started_ahead_of_the_results(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    batches = ([Namespace(result=lambda n=n: n)] for n in range(100))
    assert next(_results(batches)) == 0
    assert len(list(batches)) == 95


def test_a_folder_that_was_copied_in_part(exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "model")
    for name in ("model.bin", "config.json"):
        os.truncate(ctranslate2_path(folder, WAY) / name, 9)
        with pytest.raises(UserError, match="aa-bb is damaged.*--engine torch"):
            fairseq_dual.load(folder, cpu=True).translate(["bak"], *WAY)
    shutil.rmtree(folder / "ctranslate2")
    assert fairseq_dual.load(folder, cpu=True).translator(*WAY).engine.name == "torch"
    os.truncate(folder / "fairseq_dual.json", 9)
    with pytest.raises(UserError, match="fairseq_dual.json is damaged"):
        fairseq_dual.load(folder)


def test_it_needs_neither_torch_nor_fairseq(exported):
    code = (
        "from fairseq_dual.cli.main import main; main()\n"
        "import sys; assert not {'torch', 'fairseq'} & set(sys.modules)"
    )
    flags = f"translate {exported} -s aa -t bb --cpu --rerank --json"
    output = subprocess.check_output([sys.executable, "-c", code, *flags.split()], input=b"bak\n")
    assert output.decode() == dual(flags, "bak\n")


def test_an_engine_that_can_not_serve_is_refused(exported, tmp_path):
    with pytest.raises(UserError, match="torch or ctranslate2, not 'onnx'"):
        fairseq_dual.load(exported, engine="onnx")
    with pytest.raises(UserError, match="--fp16 is for --engine torch"):
        fairseq_dual.load(exported, fp16=True, engine="ctranslate2")
    with pytest.raises(SystemExit, match="--sampling needs --engine torch"):
        dual(f"backtranslate data --path x.pt --sampling --engine ctranslate2 --out {tmp_path}")


@pytest.mark.parametrize(
    ("lines", "results", "beam"),
    [
        (500, {2: (29.9, 1.0)}, 2),
        (500, {2: (29.7, 1.0), 3: (30.1, 0.99)}, 3),
        (500, {2: (31.0, 0.9), 3: (29.0, 1.0)}, 4),
        (499, {}, 4),
    ],
)
def test_the_beam_narrows_only_as_far_as_bleu_and_length_hold(lines, results, beam, exported):
    tuner = Tuner(fairseq_dual.load(exported).translator(*WAY), ["bak"] * lines, [])
    tuner._try = lambda x: Namespace(bleu=results[x.beam][0], ratio=results[x.beam][1])
    assert tuner.narrowed(Trial(tuner.translator.settings, [], 30.0, 1.0)).beam == beam
