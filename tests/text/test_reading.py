"""Files as people save them, to lines and pairs."""

import csv
import io
import json
import random
from xml.sax.saxutils import escape

import pytest
import samples
from samples import FORMS, as_text, as_xml

from fairseq_dual.corpus.sources import read_pairs
from fairseq_dual.errors import UserError
from fairseq_dual.text import decoding
from fairseq_dual.text.documents import Document
from fairseq_dual.text.lines import read_lines

PAIRS = [*samples.pairs(12), ('Ном "үүл", өвөл; ᠤᠰᠤ', "书本, <冬天> & 白云")]
GERMAN = ["die männer füttern die hühner", "ein mädchen hört schöne töne"]


def lines_of(tmp_path, data, encoding=None):
    (tmp_path / "text").write_bytes(data)
    return list(read_lines(tmp_path / "text", encoding))


def pairs_in(tmp_path, name, data, langs=("mn", "zh")):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return [(a[0], b[0]) for a, b in read_pairs(str(tmp_path / name), langs, None)]


def as_table(rows, **dialect):
    csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def as_tmx(pairs):
    unit = (
        '<tu><tuv xml:lang="zh-CN"><seg>{1}</seg></tuv><tuv xml:lang="MN"><seg>{0}</seg></tuv></tu>'
    )
    units = as_text(unit.format(*map(escape, pair)) for pair in pairs)
    return f'<?xml version="1.0" encoding="UTF-16"?>\n<tmx><header/><body>\n{units}</body></tmx>\n'


FORMATS = {
    "bare.tsv": lambda pairs: as_text(map("\t".join, pairs)),
    "quoted.tsv": lambda pairs: as_table(pairs, delimiter="\t"),
    "all-quoted.tsv": lambda pairs: as_table(pairs, delimiter="\t", quoting=csv.QUOTE_ALL),
    "swapped.tsv": lambda pairs: as_text(f"{zh}\t{mn}" for mn, zh in pairs),
    "titled.csv": lambda pairs: as_table([["My corpus", ""], [], ["Mongolian", "中文"], *pairs]),
    "headed.csv": lambda pairs: as_table([["Source", "Target"], *pairs], delimiter=";"),
    "piped.csv": lambda pairs: as_table(pairs, delimiter="|"),
    "numbered.csv": lambda pairs: as_table([n, zh, mn, 0.5] for n, (mn, zh) in enumerate(pairs)),
    "noted.csv": lambda pairs: as_table(
        [["text_zh", "note", "text_mn"], *([zh, "书", mn] for mn, zh in pairs)]
    ),
    "nested.jsonl": lambda pairs: as_text(
        json.dumps({"id": 1, "translation": {"zh": zh, "mn": mn}}) for mn, zh in pairs
    ),
    "labelled.jsonl": lambda pairs: as_text(
        json.dumps({"src_lang": "mn", "tgt_lang": "zh", "prompt": mn, "completion": zh})
        for mn, zh in pairs
    ),
    "labelled.tsv": lambda pairs: as_text(f"mn\tzh\t{mn}\t{zh}" for mn, zh in pairs),
    "roles.jsonl": lambda pairs: as_text(
        json.dumps({"src": mn, "tgt": zh}, ensure_ascii=False) for mn, zh in pairs
    ),
    "lists.jsonl": lambda pairs: as_text(map(json.dumps, pairs)),
    "memory.tmx": as_tmx,
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_in_every_form_gives_the_pairs(tmp_path, name):
    for form, save in FORMS.items():
        assert pairs_in(tmp_path, name, save(FORMATS[name](PAIRS))) == PAIRS, form


@pytest.mark.parametrize("form", FORMS)
def test_a_block_may_end_anywhere(tmp_path, monkeypatch, form):
    wanted = ["plain"] * 160 + [line for pair in PAIRS for line in pair]
    for size in range(950, 1012):
        monkeypatch.setattr(decoding, "_BLOCK", size)
        assert lines_of(tmp_path, FORMS[form](as_text(wanted))) == wanted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_short_and_damaged_files_in_each_encoding(tmp_path, encoding):
    for line in ["USB 设备已连接", "a", *PAIRS[0]]:
        assert lines_of(tmp_path, line.encode(encoding)) == [line]
    text = as_text(zh for _, zh in samples.pairs(60))
    with pytest.raises(UserError, match="text, line 61: the bytes ff"):
        lines_of(tmp_path, text.encode(encoding) + b"\xff\xdf\xff\xdf")


@pytest.mark.parametrize(
    ("wanted", "encoding"),
    [
        (GERMAN, "cp1252"),
        (["Ном авав.", "Сайн байна уу?"], "cp1251"),
        (["Сайн"], "cp1251"),
        (["這是我們學校圖書館的書。"], "big5"),
        (["Ном авав."], "utf-16-le"),
        (["书本，冬天的白云。"], "utf-16-be"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(tmp_path, wanted, encoding):
    with pytest.raises(UserError, match="text, line 1: .*--encoding"):
        lines_of(tmp_path, as_text(wanted).encode(encoding))
    assert lines_of(tmp_path, as_text(wanted).encode(encoding), encoding) == wanted
    assert lines_of(tmp_path, as_text(wanted).encode(), encoding) == wanted


@pytest.mark.parametrize("end", ["", "\n", "\r"])
def test_lines_that_end_with_cr_alone_are_refused(tmp_path, end):
    with pytest.raises(UserError, match="CR alone"):
        lines_of(tmp_path, f"a\rb\rc{end}".encode())


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('a "b" c\t"d\ne\tf\n', [('a "b" c', '"d'), ("e", "f")]),
        ('a\t"b\nc\td"\n', [("a", '"b'), ("c", 'd"')]),
        ('"a"\tb\nc\td\n', [('"a"', "b"), ("c", "d")]),
        ('"a, b"\tc\nd\t"e\nf"\t\n\t\n', [("a, b", "c"), ("d", "e f")]),
        ("EN\tDE\na\tb\n", [("b", "a")]),
        ("English (United States)\tDeutsch\na\tb\n", [("b", "a")]),
        ("source_en\ttarget_de\na\tb\n", [("b", "a")]),
        ("target\tsource\na\tb\n", [("b", "a")]),
        ("\t0\t1\n0\ta\tb\n", [("a", "b")]),
        ("sentence1\tsentence2\na\tb\nsentence1\tsentence2\n", [("a", "b")]),
        ("de_id\tde\ten_id\ten\n1\ta\t7\tb\n", [("a", "b")]),
        ("Deutsch\tGerman\na\tb\n", [("Deutsch", "German"), ("a", "b")]),
        ("a\tb\nde\ten\n", [("a", "b"), ("de", "en")]),
        ("Corpus v2\t2024\nen\tde\na\tb\n", [("b", "a")]),
        ("en\tde\ta\tb\nen\tde\tc\td\nen\tde\te\tf\n", [("b", "a"), ("d", "c"), ("f", "e")]),
        ("es ist da\tit is so\n", [("es ist da", "it is so")]),
    ],
)
def test_quotes_and_headers_of_a_tsv_file(tmp_path, text, wanted):
    assert pairs_in(tmp_path, "pairs.tsv", text, ("de", "en")) == wanted


@pytest.mark.parametrize(
    "header",
    ["蒙文原文\t简体中文", "Монгол хэл\tХятад хэл", "Эх текст\tОрчуулга", "mn-MN\tzh_Hans"],
)
def test_a_header_is_no_pair_but_a_row_of_names_is(tmp_path, header):
    pairs = [("Wi-Fi", "WLAN"), *PAIRS]
    for opening in (f"{header}\n", ""):
        assert pairs_in(tmp_path, "a.tsv", opening + FORMATS["bare.tsv"](pairs)) == pairs


def test_the_first_json_record_need_not_have_every_key(tmp_path):
    text = '{"id": 1, "zh": "云"}\n{"id": 2, "mn": "ном", "zh": "书", "note": "a"}\n'
    assert pairs_in(tmp_path, "a.jsonl", text) == [("", "云"), ("ном", "书")]


def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = as_tmx([(GERMAN[0], "hens")]).replace("MN", "de").replace("zh-CN", "en")
    text = text.replace("UTF-16", "ISO-8859-1")
    for encoding in ("latin-1", "utf-8"):
        assert pairs_in(tmp_path, "a.tmx", text.encode(encoding), ("de", "en")) == [
            (GERMAN[0], "hens")
        ]


def test_a_tmx_segment_loses_only_its_formats_codes(tmp_path):
    text = as_tmx([("ном X", "书")]).replace("X", "<bpt>&lt;b></bpt><hi>үүл</hi><ph type='lb'/>ус")
    assert pairs_in(tmp_path, "a.tmx", text) == [("ном үүл ус", "书")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "ном\t书\nус\n", "line 2: has 1 column"),
        ("a.csv", "ном,书\n" * 3 + "ус, үүл,水\n", "line 4: has 3 column"),
        ("a.csv", 'ном,书\n"ус,水\nүүл,云\n', "line 2: has a quote"),
        ("a.csv", "ном,书,云\n", "line 1: can't tell which"),
        ("a.tsv", "en\tzh\nbook\t书\n", "line 2: the columns are en, zh"),
        ("a.tsv", "mn\tzh\tzh\nном\t书\t云\n", "line 2: can't tell which"),
        ("a.jsonl", '["ном", "书"]\n{"mn"\n', "line 2: is no JSON"),
        ("a.tsv", "1\tном\n2\tус\n", "line 1: has 1 column.s. of text"),
        ("a.tsv", "mn\tzh\nном\t书\nzh\tmn\n", "line 3: puts the columns"),
        ("a.json", json.dumps([{"mn": "ном", "zh": "书"}] * 400), "line 1: has over 200"),
        ("a.jsonl", '["ном", "书"]\n' * 100 + '{"mn": "ус"}', "line 101: has other keys"),
        ("a.jsonl", '["ном", "\\ud800"]\n', "line 1: has half"),
        ("a.tmx", as_tmx(PAIRS).replace("MN", "ru"), "languages are: ru, zh-CN"),
        ("a.tmx", as_tmx(PAIRS)[:-9], "broken XML"),
    ],
)
def test_what_is_ambiguous_is_refused_at_its_line(tmp_path, name, text, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        pairs_in(tmp_path, name, text)


def test_xml_may_open_with_a_comment_and_loses_no_segment(tmp_path):
    text = "<!-- a\nb -->\n" + as_xml("srcset", ["ном", "ус"]).partition("\n")[2]
    (tmp_path / "a").write_text(text)
    assert list(Document(tmp_path / "a")) == ["ном", "ус"]
    (tmp_path / "a").write_text(text.replace("</DOC>", '</DOC><seg id="3">үүл</seg>'))
    with pytest.raises(UserError, match="line 7: a segment must"):
        Document(tmp_path / "a")


@pytest.mark.parametrize("name", FORMATS)
def test_damage_gives_a_message_or_shifts_no_pair(tmp_path, name):
    rng, clean = random.Random(0), FORMATS[name](PAIRS).encode()
    partners = dict(PAIRS)
    for _ in range(150):
        data = bytearray(clean)
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 5])] = rng.choice(
            [*(bytes([x]) for x in b'"\t\n\r\0,;<{\xff'), b""]
        )
        try:
            found = pairs_in(tmp_path, name, bytes(data))
        except UserError as error:
            assert name in str(error)
            continue
        assert len(set(PAIRS) - set(found)) <= 2, bytes(data)
        assert all(partners.get(a, b) == b or b not in partners.values() for a, b in found)
