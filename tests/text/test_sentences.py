"""Splitting and protecting: what they find, that they lose nothing, and how their work grows."""

import random
import time

import pytest
import scripted

from fairseq_dual.text.languages import language
from fairseq_dual.text.masking import MARKERS, Masked
from fairseq_dual.text.protection import find_literals, find_verbatim
from fairseq_dual.text.sentences import cut, split_sentences

PIECES = [
    *'.!?。！…᠃,:;-/\\@%{}<>[]()"“”*`&#$_= \t\r\u202f\u180e\u200d\ufe0f\u0306😀',
    *MARKERS[::4],
    *[
        "http://",
        "www.",
        "a.b",
        "<b>",
        "</b>",
        "<a b=",
        "%s",
        "{x}",
        "1",
        "2.5",
        " 000",
        "万",
        "сая",
    ],
    *["Д", "ном", "НОМ", "书本", "ᠨᠣᠮ", "a", "Dr", "x_y", " ", ". "],
]


def random_lines(count, seed=0):
    rng = random.Random(seed)

    def piece():
        return rng.choice(PIECES) if rng.random() < 0.95 else chr(rng.randint(11, 0xD7FF))

    return ["".join(piece() for _ in range(rng.randint(0, 25))) for _ in range(count)]


def protected(line):
    masked = Masked(line).masking(find_verbatim(line))
    return masked.masking(find_literals(masked.text))


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("mn", "Ном авав. |Уншив уу? |Тийм!"),
        ("mn", "Д. Нацагдорж 1906 онд төрсөн. |Тэр 3.5 төг. авав."),
        ("mn", "Б.Бат ирэв. |Проф. Дорж явав."),
        ("mn", "Бид уншсан.|Тэд бичсэн."),
        ("mn", "Орно уу.|Гарна уу.|\t|Ном"),
        ("mn", "НОМ АВАВ. |УНШИВ."),
        ("mn", "ᠨᠣᠮ ᠠᠪᠤᠪᠠ᠃ |ᠤᠰᠤ᠂ ᠭᠠᠯ᠃"),
        ("zh", "他说：“好。”|我走了！|真的吗？"),
        ("zh", "圆周率是3.14（约数。不精确）。|对。"),
        ("en", "Dr. Li met J. Doe, e.g. at www.a.org. |It rained... and stopped."),
        ("en", "One|<br>|Two. |<b>Three.</b>"),
        ("en", "1. Open it. |Done! 😀 |Go on."),
        ("de", "Am 3. Mai kam er. |Dann ging er."),
    ],
)
def test_sentences_end_at_the_bars(code, text):
    line = text.replace("|", "")
    parts = split_sentences(Masked(line).masking(find_verbatim(line)), language(code))
    assert "|".join(map(str, parts)) == text


@pytest.mark.parametrize(
    "text",
    [
        "See |https://a.org/b_(c)?d=1&e|. Or |www.a.mn|, or |a.b+c@d.co.uk|!",
        "请看|https://a.org/b|和|{name}|、|%1$s|、|%(n)d|、|{{ user.id }}|、|${HOME}|。",
        '|<a href="x y">|link|</a>| |&amp;| |👩🏽‍🔬| |**|bold|**|',
        "|3.75|, |1,200.50|, |12:30|, |2024-05-01|, |45%|, |$20|, |-7|, |1 000 000|",
        "|setup.py| |max_len| |--beam| |UTF-8| |getName()| |/usr/bin| |v1.2.3|",
        "为|-25|度，余额：|-300|，按|Ctrl+S|保存|(&S)|",
        "|Тайлан_2024.docx|, “|报告.docx|”, 在|C:\\Users\\文档\\a.txt|里 |<code>rm -r a</code>|",
        "|{\\an8}|Ном |*|гэр|*| |_|ус|_| |<p>||<b>|",
        "well-known and/or e.g. a < b and c > d, |100%| sure",
    ],
)
def test_what_stands_between_bars_is_protected(text):
    assert [span.source for span in protected(text.replace("|", "")).spans] == text.split("|")[1::2]


def test_splitting_and_protecting_lose_nothing():
    for n, line in enumerate(random_lines(3000)):
        masked, width = protected(line), 1 + n % 9
        assert "".join(map(str, split_sentences(masked, language("mn")))) == line
        parts = cut(masked, width)
        assert "".join(map(str, parts)) == line
        assert all(len(part.text) <= width for part in parts)


@pytest.mark.parametrize("output", ["", "书本", "♔♔⚀♚ 7 {y} 书本书本书本。"])
def test_whatever_a_model_writes_no_span_and_no_line_is_lost(cyrillic, output):
    model, _ = scripted.model(cyrillic, lambda source: output)
    lines = [f"ном ном {line}" for line in random_lines(400, seed=1)]
    for line, found in zip(lines, model.translate(lines, "mn", "zh"), strict=True):
        assert "\n" not in found
        assert all(span.source in found for *_, span in find_verbatim(line)), line
        assert sum(map(found.count, MARKERS)) == sum(map(line.count, MARKERS)), line


def test_work_grows_no_faster_than_the_line(cyrillic):
    """Sixteen times the text would take 256 times as long, were any step quadratic."""
    model, _ = scripted.model(cyrillic, lambda source: "书本")

    def seconds(unit, size):
        started = time.process_time()
        model.translate(["ном " + unit * (size // len(unit)) + " ном", "ном", "ном"], "mn", "zh")
        return time.process_time() - started

    for unit in [*PIECES, *filter(None, random_lines(20, seed=2))]:
        small = max(seconds(unit, 500), 0.002)
        assert any(seconds(unit, 8000) < 64 * small for _ in range(3)), unit
