import json
import math
import random
import unicodedata
from itertools import combinations

import numpy as np
import pytest
import sacrebleu
import samples
from commands import dual
from sacrebleu.significance import PairedTest
from samples import FORMS, FVS1, MVS, NNBSP, as_text, as_xml

from fairseq_dual.evaluation import significance
from fairseq_dual.evaluation.scores import Scorer

SOURCES, REFERENCES = zip(*samples.pairs(40, length=8), strict=True)


def noisy(lines, rate, seed=0):
    rng = random.Random(seed)
    return ["".join(c for c in line if rng.random() > rate) for line in lines]


@pytest.fixture
def score(tmp_path):
    def run(*files, flags="-l zh", **named):
        paths = []
        for flag, content in [*(("", content) for content in files), *named.items()]:
            path = tmp_path / f"file{len(paths)}"
            path.write_bytes(content if isinstance(content, bytes) else as_text(content).encode())
            paths.append(f"--{flag} {path}" if flag else str(path))
        return json.loads(dual(f"score {' '.join(paths)} {flags} --json"))

    return run


@pytest.mark.parametrize(
    ("lang", "tokenizer", "lines"), [("zh", "zh", REFERENCES), ("mn", "intl", SOURCES)]
)
def test_scores_are_sacrebleus(score, lang, tokenizer, lines):
    found, references = noisy(lines, 0.1), [list(lines), noisy(lines, 0.1, seed=1)]
    result = score(found, *references, flags=f"-l {lang}")
    assert result["bleu"] == sacrebleu.corpus_bleu(found, references, tokenize=tokenizer).score
    assert result["chrf"] == sacrebleu.corpus_chrf(found, references).score
    each = [
        sacrebleu.sentence_bleu(h, r, tokenize=tokenizer).score
        for h, *r in zip(found, *references, strict=True)
    ]
    assert result["sentence_bleu"] == pytest.approx(sum(each) / len(each))
    assert result["bleu_signature"].startswith(f"nrefs:2|case:mixed|eff:no|tok:{tokenizer}|")


def test_every_form_and_xml_score_alike(score):
    found, second = noisy(REFERENCES, 0.1), noisy(REFERENCES, 0.1, seed=1)
    wanted = score(found, REFERENCES, second)
    for save in FORMS.values():
        refset = as_xml("refset", REFERENCES, second, order=reversed)
        assert score(save(as_xml("tstset", found)), save(refset)) == wanted
        assert score(*(save(as_text(lines)) for lines in (found, REFERENCES, second))) == wanted


def test_a_long_sentence_cannot_pay_for_a_short_one(score):
    result = score(["一二三四五", "甲乙丙丁戊己庚"], ["一二三四五六七", "甲乙丙丁戊"])
    precisions = 10 / 12 * 8 / 10 * 6 / 8 * 4 / 6 * 2 / 4
    assert result["char_bleu5_sbp"] == pytest.approx(100 * math.exp(1 - 12 / 10) * precisions**0.2)


def test_bleu_by_source_length(score):
    sources = ["a " * 10 + ".", "a " * 11, "a " * 70]
    result = score([REFERENCES[0], "", REFERENCES[2]], REFERENCES[:3], source=sources)
    rows = [(row["words"], row["sentences"], round(row["bleu"])) for row in result["by_length"]]
    assert rows == [("1-10", 1, 100), ("11-20", 1, 0), ("51+", 1, 100)]


def test_character_bleu_ignores_width_and_case(score):
    result = score(["他说:用 wifi(5G),好吗?"], ["他说：用ＷｉＦｉ（５Ｇ），好吗？"])
    assert result["char_bleu5_sbp"] == pytest.approx(100)


def test_intervals_and_p_are_sacrebleus(score):
    ours, theirs = noisy(REFERENCES, 0.1), noisy(REFERENCES, 0.1, seed=3)
    result = score(ours, REFERENCES, compare=theirs)
    metrics = {"bleu": sacrebleu.BLEU(tokenize="zh"), "chrf": sacrebleu.CHRF()}
    _, tested = PairedTest([("a", theirs), ("b", ours)], metrics, [REFERENCES], "ar")()
    for (name, metric), key in zip(metrics.items(), ("BLEU", "chrF2"), strict=True):
        assert result["other"][f"{name}_p"] == pytest.approx(tested[key][1].p_value, abs=1e-9)
        resampled = metric.corpus_score(ours, [REFERENCES], n_bootstrap=1000)
        assert result[f"{name}_ci"] == pytest.approx(resampled._ci, abs=1e-3)


@pytest.mark.parametrize(("differing", "p"), [(0, 1), (1, 1), (3, 1 / 4), (40, 1e-4)])
def test_a_few_better_sentences_prove_nothing(score, differing, p):
    """Of the 2^n ways to swap them, two give so large a gap."""
    worse = [line[:4] for line in REFERENCES[:differing]] + list(REFERENCES[differing:])
    assert score(REFERENCES, REFERENCES, compare=worse)["other"]["bleu_p"] == pytest.approx(p, 0.01)


def test_equal_systems_differ_by_chance_as_often_as_p_says(monkeypatch):
    monkeypatch.setattr(significance, "trials", lambda sentences: 200)
    scorer = Scorer([list(REFERENCES)], "zh")
    systems = [scorer.statistics(scorer.bleu, noisy(REFERENCES, 0.1, seed)) for seed in range(25)]
    ps = [significance.p_value(scorer.bleu, *pair) for pair in combinations(systems, 2)]
    assert 0.1 < np.mean(np.array(ps) < 0.2) < 0.3


@pytest.mark.parametrize("code", ["zho", "cn", "ZH", "zh-CN", "cmn_Hans", "Chinese"])
def test_the_usual_codes_pick_the_tokenizer(score, code):
    assert "tok:zh" in score(REFERENCES, REFERENCES, flags=f"-l {code}")["bleu_signature"]


def test_an_unknown_code_is_refused_only_where_it_matters(score):
    with pytest.raises(SystemExit, match="'xx' is no language code.*Han script.*zh, or --tokenize"):
        score(REFERENCES, REFERENCES, flags="-l xx")
    assert (
        "tok:char" in score(REFERENCES, REFERENCES, flags="-l xx --tokenize char")["bleu_signature"]
    )
    assert "tok:13a" in score(["a b c d"], ["a b c d"], flags="-l xx")["bleu_signature"]


@pytest.mark.parametrize("row", ["{}\t{}", "{},{}", "{};{}", '"{}","{}"'])
@pytest.mark.parametrize("size", [3, 40])
def test_a_table_is_refused(score, row, size):
    with pytest.raises(SystemExit, match="file1, line 1: is a table"):
        score(REFERENCES[:size], list(map(row.format, SOURCES[:size], REFERENCES)))


def test_prose_with_a_comma_in_every_line_is_no_table(score):
    lines = [f"When {n} came, we left." for n in range(30)]
    assert score(lines, lines, flags="-l en")["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("lines", "code", "found"),
    [
        (SOURCES, "zh", "script, not Chinese"),
        (REFERENCES, "mn", "Han script, not Mongolian"),
        (["Der Hund schläft heute den ganzen Tag im Garten."] * 3, "en", "German, not English"),
    ],
)
def test_a_reference_in_another_language_is_refused(score, lines, code, found):
    with pytest.raises(SystemExit, match=f"file1, line 1: looks like .*{found}"):
        score(lines, lines, flags=f"-l {code}")


def test_either_mark_before_a_suffix_scores_alike(score, caplog):
    other = [line.replace(NNBSP, MVS) for line in SOURCES]
    for found, references in ((other, SOURCES), (SOURCES, other)):
        assert score(found, references, flags="-l mn")["bleu"] == pytest.approx(100)
    assert "with NNBSP before suffixes" in caplog.text and "variation" not in caplog.text
    score([line.replace(FVS1, "") for line in SOURCES], SOURCES, flags="-l mn")
    assert "lacks variation selectors" in caplog.text


def test_decomposed_letters_score_as_composed_ones(score):
    lines = ["Сайн байна уу, найз минь ?", "Энэ бол манай шинэ ёс ."]
    decomposed = [unicodedata.normalize("NFD", line) for line in lines]
    assert score(lines, decomposed, flags="-l mn")["chrf"] == 100
    assert score(decomposed, lines, flags="-l mn")["chrf"] == 100


def test_a_blank_line_is_no_sentence(score):
    lines = [*REFERENCES[:3], ""]
    assert score(lines, lines)["sentence_bleu"] == pytest.approx(100)


@pytest.mark.parametrize("row", ["1\t-0.5\t{}", '{{"translation": "{}"}}'])
def test_n_best_rows_and_json_are_refused(score, row):
    lines = [*REFERENCES[:3], ""]
    with pytest.raises(SystemExit, match="give a file with only the sentences"):
        score(list(map(row.format, lines)), lines)


def test_unequal_files_are_refused(score):
    with pytest.raises(SystemExit, match="file1, line 40: .*file0 ends after line 39"):
        score(REFERENCES[:-1], REFERENCES)
