import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import samples
from commands import dual, fairseq
from samples import FORMS, as_text, as_xml

from fairseq_dual.corpus.copying import copying_pairs
from fairseq_dual.text.escaping import escape
from fairseq_dual.text.masking import MARKERS

TRAIN, VALID = samples.pairs(60), samples.pairs(4, seed=1)


def prepare(root, train="train", valid="valid", flags=""):
    parts = f"--train {root}/{train} --valid {root}/{valid}"
    return dual(f"prepare -s mn -t zh {parts} --out {root}/data {flags}")


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def root(tmp_path):
    samples.write(tmp_path / "train", TRAIN)
    samples.write(tmp_path / "valid", VALID)
    return tmp_path


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = tmp_path_factory.mktemp("clean")
    samples.write(root / "train", TRAIN)
    samples.write(root / "valid", VALID)
    prepare(root)
    return root / "data"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_data(clean, tmp_path, form):
    samples.write(tmp_path / "train", TRAIN, FORMS[form])
    (tmp_path / "valid.tsv").write_bytes(FORMS[form](as_text(map("\t".join, VALID))))
    prepare(tmp_path)
    assert contents(tmp_path / "data") == contents(clean)


def test_repeated_options_add_up(clean, tmp_path):
    for name, rows in {"a": TRAIN[:20], "b": TRAIN[20:], "v": VALID[:1], "w": VALID[1:]}.items():
        samples.write(tmp_path / name, rows)
    prepare(tmp_path, "a", f"v {tmp_path}/w", f"--train {tmp_path}/b")
    assert contents(tmp_path / "data") == contents(clean)


def test_each_test_set_is_kept_apart_and_out_of_training(root):
    samples.write(root / "news", TRAIN[:2])
    samples.write(root / "law", TRAIN[2:5])
    report = prepare(root, flags=f"--test {root}/news --test {root}/law")
    assert re.search(r"train +55 .*\nvalid +4 .*\ntest +2 .*\ntest1 +3 ", report)
    assert (root / "data/text/test1.zh").read_text() == as_text(zh for _, zh in TRAIN[2:5])


def test_monolingual_files_of_any_name_and_compression_are_all_read(root, caplog):
    mn, zh = zip(*samples.pairs(9, seed=2), strict=True)
    (root / "mono.mn").write_text(as_text(mn[:2]))
    (root / "mono.zh.xz").write_bytes(FORMS["xz"](as_text(zh[:3])))
    (root / "mono.zh.zip").touch()
    (root / "mono.zh-CN").touch()
    (root / "news").write_text(as_text(mn[2:]))
    (root / "wiki_chinese.txt").write_text(as_text(zh[3:5]))
    report = prepare(root, flags=f"--mono {root}/mono {root}/news --mono {root}/wiki_chinese.txt")
    assert re.search(r"mono.mn +9 .*\nmono.zh +5 ", report)
    assert "mono.zh.zip is not read" in caplog.text
    assert "mono.zh-CN is not read" in caplog.text
    (root / "news.zh.jsonl").touch()
    with pytest.raises(SystemExit, match="news.zh.jsonl is not plain text"):
        prepare(root, flags=f"--mono {root}/news.zh.jsonl --out {root}/more")


def test_xml_is_aligned_by_id_and_keeps_every_reference(clean, root):
    sources, references = zip(*VALID, strict=True)
    second = [TRAIN[0][1], "R&D <一>", "二", "三"]
    (root / "dev.mn.xml").write_bytes(as_xml("srcset", sources).encode("utf-16"))
    refset = as_xml("refset", references, second, order=reversed)
    (root / "dev.zh.xml").write_bytes(refset.encode("gb18030"))
    report = prepare(root, valid="dev")
    assert (root / "data/text/valid.zh").read_bytes() == (clean / "text/valid.zh").read_bytes()
    assert (root / "data/text/valid.zh.2").read_text("utf-8") == as_text(second)
    assert re.search(r"train +59 +0 +0 +0 +1 +0", report)


def test_the_binary_files_are_those_of_fairseq_preprocess(clean, tmp_path):
    for lang, text in zip(("mn", "zh"), zip(*TRAIN, strict=True), strict=True):
        pieces = dual(f"encode {clean} -l {lang}", as_text(text))
        (tmp_path / f"pieces.{lang}").write_text(pieces, "utf-8")
    flags = (
        f"--srcdict {clean}/dict.mn.txt --tgtdict {clean}/dict.zh.txt --destdir {tmp_path}/stock"
    )
    fairseq("preprocess", f"-s mn -t zh --trainpref {tmp_path}/pieces {flags}")
    stock = {k: v for k, v in contents(tmp_path / "stock").items() if k.startswith("train.")}
    assert len(stock) == 4
    assert stock.items() <= contents(clean).items()


def test_cleaning_counts_each_reason_and_spares_valid(root):
    stray = ("ном\rүүл\u2028өвөл", "书本\u2028白云\r冬天")
    dirt = [
        ("", "书本"),
        (" ".join(["ном"] * 51), "书本，" * 40),
        ("ном", "书本，" * 20),
        (VALID[0][0] + " ", "书本学校"),
        TRAIN[0],
        ("нoм \ue263", "学校"),
    ]
    samples.write(root / "train", [stray, *dirt, *TRAIN, ("ном, " * 50, "书本，" * 50)])
    samples.write(root / "valid", VALID + dirt[:3] * 2)
    (root / "mono.zh").write_text(as_text(["河水", "", "河水", VALID[1][1]]), "utf-8")
    report = prepare(root, flags=f"--mono {root}/mono")
    assert re.search(r"train +63 +1 +1 +1 +1 +1 +0 +0 +0\n", report)
    assert re.search(r"mono.zh +1 +1 +0 +0 +1 +1 ", report)
    assert re.search(r"valid +10( +0){8}\n", report)
    assert re.search(r"train.mn .* 1 +1\n", report)


@pytest.mark.parametrize("segment", ["bpe", "mn=bpe,zh=char"])
def test_a_joined_dictionary_is_one_dictionary_within_its_size(root, segment):
    prepare(root, flags=f"--joined-dictionary --vocab-size 600 --segment {segment}")
    mn, zh = ((root / f"data/dict.{lang}.txt").read_text("utf-8") for lang in ("mn", "zh"))
    assert mn == zh
    assert {"书", "н"} <= set(mn)
    assert mn.count("\n") + 4 <= 600


def test_training_text_is_respelt_in_its_usual_form(root):
    odd = ("нoм vvл сургууль өвөл", "學校書本")
    samples.write(root / "train", [*TRAIN, odd, ("ном үүл сургууль өвөл", "学校书本")])
    assert re.search(r"train +61 +0 +0 +0 +0 +1 ", prepare(root))
    forms = json.loads((root / "data/fairseq_dual.json").read_text())["forms"]
    assert (forms["mn"]["suffix_mark"], forms["zh"]["characters"]) == ("NNBSP", "Simplified")


def test_copying_pairs_have_the_same_markers_for_what_both_sides_hold():
    pairs = [(escape(f"ном {n} x_{n} өвөл"), escape(f"x_{n}冬天{n}书本")) for n in range(100, 300)]
    made = copying_pairs(pairs)
    assert len(made) == 50 and len(set(made)) > 20
    for source, target in made:
        first, second = ([char for char in x if char in MARKERS] for x in (source, target))
        assert first and sorted(first) == sorted(second)
        assert not re.search(r"\d", source + target)


@pytest.mark.parametrize(("code", "name"), [("zho", "zho"), ("zh-CN", "zh_CN")])
def test_any_usual_code_picks_the_languages_segmenter(root, code, name):
    for split in ("train", "valid"):
        (root / f"{split}.zh").rename(root / f"{split}.{code}")
    parts = f"--train {root}/train --valid {root}/valid"
    assert f"{name}: word+bpe" in dual(f"prepare -s mn -t {code} {parts} --out {root}/data")
    assert dual(f"encode {root}/data -l zh", "冬天") == "冬天\n"


def test_an_unknown_code_for_chinese_is_refused(root):
    for split in ("train", "valid"):
        (root / f"{split}.zh").rename(root / f"{split}.xx")
    with pytest.raises(SystemExit, match="'xx' is no language code.*--segment xx=METHOD"):
        dual(f"prepare -s mn -t xx --train {root}/train --valid {root}/valid --out {root}/data")


def damage(name, change):
    return lambda root: (root / name).write_bytes(change((root / name).read_bytes()))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            damage("train.zh", lambda b: b + "书\n".encode()),
            r"train.zh, line 61: .*train.mn ends after line 60",
        ),
        (damage("train.mn", lambda b: b + b"a\xff\n"), r"train.mn, line 61: the bytes ff"),
        (
            damage("train.mn", lambda _: "ном\n".encode() * 9 + b"caf\xe9s"),
            "train.mn, line 10: the bytes e9",
        ),
        (
            damage("train.mn", lambda _: ("ном\n" * 60).encode("utf-16-le")),
            "train.mn, line 1: .* no BOM",
        ),
        (damage("train.mn", lambda b: b.replace(b"\n", b"\r")), "train.mn, line 1: .* CR alone"),
        (damage("train.mn", lambda b: b"\n" + b"a" * 100_001), "train.mn, line 2: longer than"),
        (
            damage("train.zh", lambda b: FORMS["gzip"](b.decode())[:-20]),
            "train.zh.*damaged compressed",
        ),
        (
            damage("valid.zh", lambda b: b"<refset>\n<DOC>&</refset>"),
            "valid.zh, line 2: broken XML",
        ),
        (lambda root: (root / "train.zh.gz").touch(), "train.zh and .*train.zh.gz have one name"),
        (lambda root: (root / "train.csv").touch(), "names both .*train.csv and .*train.mn"),
        (lambda root: (root / "train.zh").unlink(), "found no .*train.zh"),
        (
            lambda root: samples.write(root / "train", [p[::-1] for p in TRAIN]),
            "train.mn, line 1: .*swapped",
        ),
        (lambda root: samples.write(root / "train", VALID), "no line of train is left.*4 in valid"),
    ],
)
def test_a_bad_file_is_named_and_leaves_no_folder(root, spoil, message):
    spoil(root)
    with pytest.raises(SystemExit, match=message):
        prepare(root)
    assert not [path for path in root.iterdir() if path.is_dir()]


def test_an_existing_folder_is_never_overwritten(root):
    (root / "data").mkdir()
    (root / "data/notes").write_text("mine")
    with pytest.raises(SystemExit, match="already exists"):
        prepare(root)
    assert contents(root / "data") == {"notes": b"mine"}


def test_the_text_commands_import_neither_torch_nor_fairseq():
    modules = ", ".join(f"fairseq_dual.cli.{n}" for n in ("prepare", "encode", "decode", "score"))
    code = f"import sys, {modules}; print({{'torch', 'fairseq'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_empty_folder_is_filled_and_not_replaced(root, clean, monkeypatch):
    (root / "disk/lost+found").mkdir(parents=True)
    monkeypatch.chdir(root / "disk")
    prepare(root, flags="--out .")
    assert contents(Path()) == contents(clean)
    assert Path.cwd() == root / "disk"
