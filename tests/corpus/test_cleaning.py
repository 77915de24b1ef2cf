import json
import random
import re
import tracemalloc
from itertools import product

import languages
import pytest
import samples
from commands import dual
from samples import as_text

from fairseq_dual.corpus.cleaning import fingerprint, first_occurrences
from fairseq_dual.corpus.near_duplicates import near_duplicated

GOOD = samples.pairs(300)


def prepare(root, rows, flags="", langs=("mn", "zh")):
    """The pairs that are kept, and the reason for each line that is not."""
    (root / "train.tsv").write_text(as_text(map("\t".join, rows)))
    pair = "-s {} -t {}".format(*langs)
    dual(f"prepare {pair} --train {root}/train.tsv --out {root}/data {flags}")
    sides = ((root / f"data/text/train.{x}").read_text().split("\n")[:-1] for x in langs)
    records = map(json.loads, (root / "data/dropped.jsonl").read_text().splitlines())
    dropped = {x.get(langs[0], x.get(langs[1])): x["reason"] for x in records}
    return list(zip(*sides, strict=True)), dropped


@pytest.fixture
def valid(tmp_path):
    return f"--valid {samples.write(tmp_path / 'valid', [('өвөл үүл. Ном ном.', '冬天。书本。')])}"


def test_bad_pairs_are_mended_or_recorded(tmp_path, valid):
    bad = {
        ("ном үүл өвөл", "ном үүл өвөл"): "copy",
        ("үүл өвөл", "Winter Clouds"): "other language",
        ("the book of a school", "书本学校"): "other language",
        ("Мы сегодня долго гуляли по городу и очень устали", "河水学校白云"): "other language",
        GOOD[0]: "duplicate",
    }
    spared = [("WiFi", "WiFi"), ("Linux ном", "Linux")]
    kept, dropped = prepare(tmp_path, [*GOOD, *bad, ("冬天河水", "өвөл өвөл"), *spared], valid)
    assert kept == [*dict.fromkeys(GOOD), ("өвөл өвөл", "冬天河水"), *spared]
    assert dropped.items() >= {source: why for (source, _), why in bad.items()}.items()


def test_the_check_can_be_left_out(tmp_path, valid):
    copy = ("ном үүл өвөл",) * 2
    assert copy in prepare(tmp_path, [*GOOD, copy], f"{valid} --any-language")[0]


def test_languages_of_one_script_are_told_apart_by_the_corpus_itself(tmp_path):
    rng = random.Random(0)
    rows = list(dict.fromkeys(languages.pair(rng) for _ in range(400)))
    given = [rows[0][::-1], (rows[1][0], rows[2][0]), *rows[2:]]
    kept, dropped = prepare(tmp_path, given, langs=("aa", "bb"))
    assert rows[0] in kept and set(kept) <= set(rows)
    assert [line for line, why in dropped.items() if why != "in valid or test"] == [rows[1][0]]


def test_paragraphs_become_sentences_and_none_of_valid_gets_through(tmp_path, valid):
    paragraph = [f"Ном {n} https://a.org/b?Ab. " for n in range(100, 160)] + ["Ном ном."]
    (tmp_path / "mono.mn").write_text("".join(paragraph))
    _, dropped = prepare(tmp_path, GOOD, f"{valid} --mono {tmp_path}/mono")
    assert re.search(r"mono.mn +60 +0 +0 +0 +1 ", (tmp_path / "data/report.txt").read_text())
    assert dropped["Ном ном."] == "in valid or test"


def test_every_character_gets_a_symbol(tmp_path, valid):
    characters = [bytes(x).decode("gb2312") for x in product(range(0xB0, 0xC8), range(0xA1, 0xFF))]
    rows = [(f"ном {n}", "".join(characters[n : n + 4])) for n in range(0, len(characters), 4)]
    prepare(tmp_path, rows, valid)
    symbols = (tmp_path / "data/dict.zh.txt").read_text().split()
    assert len(characters) > 2000 and set(characters) - {"乾"} <= set(symbols)  # it is respelt


def test_a_vocabulary_is_taken_over(tmp_path, valid):
    prepare(tmp_path, GOOD, valid)
    (tmp_path / "data").rename(old := tmp_path / "old")
    kept, _ = prepare(tmp_path, [("морь", "馬匹")], f"{valid} --vocabulary {old}")
    assert kept == [("морь", "马匹")]
    for name in ("dict.mn.txt", "subwords.zh.model", "fairseq_dual.json"):
        assert (tmp_path / "data" / name).read_bytes() == (old / name).read_bytes()


def similarity(*lines):
    a, b = ({f" {x} "[n : n + 3] for n in range(len(x))} for x in lines)
    return len(a & b) / len(a | b)


@pytest.mark.parametrize("seed", range(5))
def test_near_duplicates_are_those_of_the_definition(seed):
    rng = random.Random(seed)
    lines = ["".join(rng.choices("abc", k=rng.randint(1, 14))) for _ in range(150)]
    wanted = {
        n
        for n in range(50)
        if any(similarity(lines[n], x) >= 0.6 for x in lines[:n] + lines[n + 1 :])
    }
    assert 5 < len(wanted) < 45
    assert near_duplicated(dict(enumerate(lines[:50])), lines) == wanted


def test_held_out_pairs_have_no_twin_in_training(tmp_path):
    rng = random.Random(0)
    lines = ["".join(rng.choices("абвгдежзик", k=25)) for _ in range(200)]
    lines += [f"{line}м" for line in lines[:100]]
    rows = [(x, "".join(rng.choices(samples.CHINESE, k=7))) for x in lines]
    kept, _ = prepare(tmp_path, rows, "--max-ratio 9")
    held_out = (tmp_path / "data/text/valid.mn").read_text().split()
    assert 10 <= len(held_out) == 300 - len(kept) <= 30
    assert set(held_out) <= set(lines[100:200])
    with pytest.raises(SystemExit, match="too few .* give --valid"):
        prepare(tmp_path, rows[:50], f"--out {tmp_path}/few")


def test_first_occurrences_are_found_in_less_memory_than_the_fingerprints_take():
    lines = list(map(str, random.Random(0).choices(range(30_000), k=50_000)))
    fingerprints, firsts = b"".join(map(fingerprint, lines)), {}
    wanted = [firsts.setdefault(line, n) == n for n, line in enumerate(lines)]
    assert first_occurrences(fingerprints).tolist() == wanted
    tracemalloc.start()
    first_occurrences(fingerprints)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(fingerprints)
