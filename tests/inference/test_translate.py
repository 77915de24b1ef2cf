"""`fairseq-dual translate` and `fairseq_dual.load`, with a trained model."""

import json
import re
import subprocess
import sys

import pytest
import torch
from commands import dual
from lxml import etree
from sacrebleu import corpus_bleu, sentence_chrf
from samples import FORMS, as_text, as_xml
from scipy.stats import spearmanr

import fairseq_dual
from fairseq_dual.inference.choice import ENGINES
from fairseq_dual.inference.running import map_batches


@pytest.fixture(scope="module")
def model(exported):
    return fairseq_dual.load(exported, cpu=True)


@pytest.fixture(scope="module")
def translations(model, sources):
    return model.translate(sources, "aa", "bb")


def test_a_length_penalty_gives_the_plain_search(exported, sources, plain_translations):
    model = fairseq_dual.load(exported, cpu=True, engine="torch")
    assert model.translate(sources, "aa", "bb", lenpen=1) == plain_translations


def test_the_command_and_the_api_agree_on_any_form(
    exported, model, sources, translations, tmp_path
):
    command, path = f"translate {exported} -s aa -t bb --cpu", tmp_path / "text"
    for save in FORMS.values():
        path.write_bytes(save(as_text(sources)))
        assert (
            dual(command, path.read_bytes()) == dual(f"{command} {path}") == as_text(translations)
        )
        assert model.translate(path, "aa", "bb") == translations


def test_blank_and_long_lines_keep_their_places(exported, sources, translations):
    lines = ["", sources[0], " \t", " ".join(sources * 3), "\r\u2028", sources[1], ""]
    found = dual(f"translate {exported} -s aa -t bb", as_text(lines)).split("\n")[:-1]
    assert len(found.pop(3).split()) > 50
    assert found == ["", translations[0], " \t", "\r\u2028", translations[1], ""]


def test_blanks_that_the_model_never_saw_are_spaces(model, sources, translations):
    lines = [sources[0].replace(" ", blank) for blank in "\xa0\u3000\u2009"]
    assert model.translate(lines, "aa", "bb") == translations[:1] * 3


def test_each_line_is_answered_before_the_next_is_written(exported, sources, translations):
    code = "from fairseq_dual.cli.main import main; main()"
    command = [sys.executable, "-c", code, "translate", exported, "-s", "aa", "-t", "bb"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        for source, translation in zip(sources[:2], translations, strict=False):
            print(source, file=child.stdin, flush=True)
            assert child.stdout.readline() == translation + "\n"


def test_a_source_xml_becomes_a_submission_by_cwmts_rules(exported, sources, translations):
    command, source = f"translate {exported} -s aa -t bb", as_xml("srcset", sources[:3])
    output = dual(f"{command} --system a&b", source)
    assert output.splitlines()[:3] == [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<tstset setid="x" srclang="aa" trglang="bb">',
        '<system site="a&amp;b" sysid="a&amp;b">',
    ]
    root = etree.fromstring(output.encode())
    assert len(root.findtext("system").strip().encode()) >= 60
    assert root.find("DOC").attrib == {"docid": "news", "sysid": "a&b"}
    segments = {seg.get("id"): seg.text for seg in root.iterfind("DOC/p/seg")}
    assert segments == dict(zip("123", translations, strict=False))
    with pytest.raises(SystemExit, match="--description has 5 bytes"):
        dual(f"{command} --description short", source)


def test_json_and_nbest_begin_with_the_translation(exported, sources, translations):
    command, text = f"translate {exported} -s aa -t bb --nbest 3", as_text([sources[0], ""])
    first, blank = map(json.loads, dual(f"{command} --json", text).splitlines())
    assert (first["line"], first["source"], first["translation"]) == (
        1,
        sources[0],
        translations[0],
    )
    assert (blank["line"], blank["translation"], blank["confidence"]) == (2, "", 1)
    texts, scores = zip(*(x.values() for x in first["nbest"]), strict=True)
    assert texts[0] == translations[0] and len(set(texts)) == 3
    assert list(scores) == sorted(scores, reverse=True)
    rows = [f"1\t{score:.4f}\t{text}" for text, score in zip(texts, scores, strict=True)]
    assert dual(command, text).splitlines() == [*rows, "2\t0.0000\t"]


def test_confidence_tells_good_translations_from_bad(model, data, sources):
    found = model.translate_detailed(sources, "aa", "bb")
    references = (data / "text/test.bb").read_text().splitlines()
    chrf = [sentence_chrf(x.text, [y]).score for x, y in zip(found, references, strict=True)]
    assert spearmanr([x.confidence for x in found], chrf).statistic > 0.3
    assert sum(100 * x.confidence for x in found) == pytest.approx(sum(chrf), rel=0.1)


def test_the_model_has_learnt_to_carry_a_term_to_its_place(exported, data, sources, tmp_path):
    (tmp_path / "terms").write_text("bak\tKumquat\n")
    lines = [line for line in sources if "bak" in line]
    output = dual(f"translate {exported} -s aa -t bb --glossary {tmp_path}/terms", as_text(lines))
    assert [x.count("Kumquat") for x in output.splitlines()] == [x.count("bak") for x in lines]
    assert re.search(r"Kumquat t\w\w", output), "an adjective follows its noun"


@pytest.mark.parametrize(("flags", "place"), [("", 0), ("--rerank", 1)])
@pytest.mark.parametrize("engine", ENGINES)
def test_it_gives_the_valid_bleu_that_export_measured(exported, data, engine, flags, place):
    flags += f" --engine {engine}"
    found = dual(f"translate {exported} {data}/text/valid.bb -s bb -t aa --cpu {flags}")
    bleu = corpus_bleu(found.splitlines(), [(data / "text/valid.aa").read_text().splitlines()])
    manifest = json.loads((exported / "fairseq_dual.json").read_text())
    measured = manifest.get(engine, manifest["directions"])["bb-aa"]["valid_bleu"]
    assert bleu.score == pytest.approx(measured[place], abs=0.01)
    assert bleu.ratio == pytest.approx(1, abs=0.05)
    assert measured[1] > measured[0]


@pytest.mark.parametrize("beam", [1, 4, 50, 1000])
def test_a_batch_holds_a_bounded_number_of_hypotheses(beam):
    def work(batch):
        assert batch.tokens.numel() * beam <= 12_000
        return batch.tolist()

    sentences = [[n + 4] * (n % 10) + [2] for n in range(3000)]
    assert map_batches(work, sentences, device=torch.device("cpu"), beam=beam) == sentences


def test_loading_leaves_the_callers_logging_alone(exported):
    code = (
        "import logging, sys, fairseq_dual\n"
        "fairseq_dual.load(sys.argv[1], engine='torch').translate(['bak'], 'aa', 'bb')\n"
        "print(logging.root.level, logging.root.handlers)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, exported], text=True) == "30 []\n"


def test_a_later_format_and_a_wrong_direction_are_refused(exported, tmp_path):
    with pytest.raises(SystemExit, match="translates aa-bb and bb-aa, not aa-cc"):
        dual(f"translate {exported} -s aa -t cc")
    (tmp_path / "fairseq_dual.json").write_text('{"format": 99}')
    with pytest.raises(SystemExit, match="format 99.*upgrade"):
        dual(f"translate {tmp_path} -s aa -t bb")
