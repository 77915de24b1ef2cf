import json
import subprocess
import sys

import numpy as np
import pytest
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
from lxml import etree
from sacrebleu import corpus_bleu
from samples import FORMS, as_text, as_xml
from torch.testing import assert_close

import fairseq_dual
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.inference.reranking import RerankWeights, tune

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
def sources(data):
    return (data / "text/test.aa").read_text().splitlines()


@pytest.fixture(scope="module")
def pieces(data, sources):
    return dual(f"encode {data} -l aa", as_text(sources)).splitlines()


@pytest.fixture(scope="module")
def wanted(data, baseline):
    """What the training checkpoint gives, with the length limit of `translate`."""
    flags = f"{data} {TASK} -s aa -t bb --path {baseline} --beam 4 --bpe dual --cpu"
    return fairseq("generate", f"{flags} --batch-size 1 --max-len-a 2 --max-len-b 10")


def test_stock_fairseq_and_from_pretrained_accept_it(exported, data, baseline, pieces):
    wanted = fairseq("generate", f"{data} {TASK} -s aa -t bb --path {baseline} --beam 4 --cpu")
    arguments = [sys.executable, "-c", WITHOUT_US, exported, data, json.dumps(pieces)]
    output = subprocess.check_output(arguments, encoding="utf-8")
    assert generated(output) == generated(wanted, "H")
    hub = next(line for line in output.splitlines() if line.startswith("hub "))
    assert json.loads(hub.removeprefix("hub ")) == generated(wanted, "H")


def test_ctranslate2_accepts_it(exported, data, baseline, pieces, tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2")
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


def test_fairseq_interactive_reads_raw_text_with_it(exported, sources, wanted):
    flags = f"{exported} {PLUGIN} -s aa -t bb --path {exported}/aa-bb.pt --bpe dual --beam 4 --cpu"
    flags += " --max-len-a 2 --max-len-b 10"
    assert generated(fairseq("interactive", flags, as_text(sources[:5]))) == generated(wanted)[:5]


def test_it_holds_no_path_of_the_run(exported, run):
    assert not [path for path in exported.iterdir() if str(run).encode() in path.read_bytes()]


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


def test_the_command_and_the_api_give_the_checkpoints_translations(exported, sources, wanted):
    assert fairseq_dual.load(exported, cpu=True).translate(sources, "aa", "bb") == generated(wanted)
    for save in FORMS.values():
        output = dual(f"translate {exported} -s aa -t bb --cpu", save(as_text(sources)))
        assert output == as_text(generated(wanted))


def test_blank_and_long_lines_keep_their_places(exported, sources):
    lines = ["", sources[0], " \t", " ".join(sources * 3), "龘\r\u2028", sources[1], ""]
    found = dual(f"translate {exported} -s aa -t bb --lenpen 0.6", as_text(lines)).split("\n")[:-1]
    alone = fairseq_dual.load(exported).translate(sources[:2], "aa", "bb", lenpen=0.6)
    assert len(found) == len(lines)
    assert [found[n] for n in (0, 1, 2, 5, 6)] == ["", alone[0], "", alone[1], ""]
    assert len(found[3].split()) > 50


def test_blanks_that_the_model_never_saw_are_spaces(exported, sources, wanted):
    lines = [sources[0].replace(" ", blank) for blank in "\xa0\t\u3000\n"]
    assert fairseq_dual.load(exported).translate(lines, "aa", "bb") == generated(wanted)[:1] * 4


def test_each_line_is_answered_before_the_next_is_written(exported, sources, wanted):
    code = "from fairseq_dual.cli.main import main; main()"
    command = [sys.executable, "-c", code, "translate", exported, "-s", "aa", "-t", "bb"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        for source, translation in zip(sources[:2], generated(wanted), strict=False):
            print(source, file=child.stdin, flush=True)
            assert child.stdout.readline() == translation + "\n"


def test_a_side_spelt_in_characters_is_not_cut_short(run, data, tmp_path):
    parts = f"--train {run}/train --valid {run}/valid"
    dual(f"prepare -s aa -t bb {parts} --segment aa=word,bb=char --out {tmp_path}/data")
    folder, direction = DataFolder(tmp_path / "data", ("aa", "bb")), Direction("aa", "bb")
    sources, targets = folder.pairs("valid", direction)
    assert (targets.sizes > 2 * sources.sizes + 10).any()
    assert (targets.sizes <= folder.length_limit(direction) * sources.sizes + 10).all()
    assert folder.length_limit(direction.reverse) == 2


def test_a_source_xml_becomes_a_submission(exported, sources, wanted):
    output = dual(f"translate {exported} -s aa -t bb --system a&b", as_xml("srcset", sources[:3]))
    root = etree.fromstring(output.encode())
    assert (root.tag, root.get("setid"), root.find("DOC").get("sysid")) == ("tstset", "x", "a&b")
    segments = {seg.get("id"): seg.text for seg in root.iterfind("DOC/p/seg")}
    assert segments == dict(zip("123", generated(wanted), strict=False))


def test_reranking_gives_the_valid_bleu_that_export_measured(exported, data):
    found = dual(f"translate {exported} -s bb -t aa --rerank", (data / "text/valid.bb").read_text())
    bleu = corpus_bleu(found.splitlines(), [(data / "text/valid.aa").read_text().splitlines()])
    manifest = json.loads((exported / "fairseq_dual.json").read_text())
    before, after = manifest["directions"]["bb-aa"]["valid_bleu"]
    assert bleu.score == pytest.approx(after, abs=0.01)
    assert after > before


def test_tuning_finds_the_feature_that_helps():
    features = np.array([[[-1, -2, -1, 1], [-1.2, -1, -1, 1]]])
    statistics = np.array([[[4, 4, 0, 0, 0, 0, 4, 3, 2, 1], [4, 4, 4, 3, 2, 1, 4, 3, 2, 1]]])
    assert tune(features, statistics) == (RerankWeights(reverse=0.25), 0, pytest.approx(100))


def test_a_later_format_and_a_wrong_direction_are_refused(exported, tmp_path):
    with pytest.raises(SystemExit, match="translates aa-bb and bb-aa, not aa-cc"):
        dual(f"translate {exported} -s aa -t cc")
    (tmp_path / "fairseq_dual.json").write_text('{"format": 99}')
    with pytest.raises(SystemExit, match="format 99.*upgrade"):
        dual(f"translate {tmp_path} -s aa -t bb")


@pytest.mark.parametrize("direction", [Direction("aa", "bb"), Direction("bb", "aa")])
def test_pseudo_pairs_have_real_targets_and_translated_sources(data, pseudo, exported, direction):
    real, made = DataFolder(data, direction), DataFolder(pseudo, direction)
    synthetic, targets = made.pairs_named("train", direction)
    assert [t.tolist() for t in targets] == [t.tolist() for t in real.monolingual(direction.target)]
    texts = [
        [made.dictionaries[lang].string(side[n], "sentencepiece") for n in range(50)]
        for lang, side in zip(direction, (synthetic, targets), strict=True)
    ]
    assert texts[0] == fairseq_dual.load(exported).translate(texts[1], *direction.reverse)
