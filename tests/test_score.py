import json
import math
import random

import pytest
import sacrebleu
import samples
from commands import dual
from samples import FORMS, as_text, as_xml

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


def test_the_bootstrap_tells_a_gap_from_noise(score):
    found = noisy(REFERENCES, 0.1)
    assert score(found, REFERENCES, compare=noisy(REFERENCES, 0.3))["other"]["bleu_p"] < 0.01
    assert score(found, REFERENCES, compare=noisy(REFERENCES, 0.1, 3))["other"]["bleu_p"] > 0.05
    assert score(found, REFERENCES, compare=found)["other"]["bleu_p"] == 1


def test_unequal_files_are_refused(score):
    with pytest.raises(SystemExit, match="file1, line 40: .*file0 ends after line 39"):
        score(REFERENCES[:-1], REFERENCES)
