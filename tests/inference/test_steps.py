"""What `translate` does around an engine, seen through one that follows a script."""

import random
import unicodedata

import pytest
import regex
import scripted
from samples import MVS, NNBSP

from fairseq_dual.errors import UserError
from fairseq_dual.text.forms import Form
from fairseq_dual.text.languages import language
from fairseq_dual.text.numbers import with_scales
from fairseq_dual.text.protection import find_literals
from fairseq_dual.text.words import has_han


@pytest.fixture(scope="module")
def untaught(tmp_path_factory):
    return scripted.prepare(tmp_path_factory.mktemp("untaught"), "--no-copying")


def translate(folder, line, script=scripted.word_for_word, direction=("mn", "zh"), **options):
    model, seen = scripted.model(folder, script)
    return model.translate([line], *direction, **options)[0], seen


def test_sentences_go_in_apart_and_are_joined_as_the_target_writes_them(cyrillic):
    mongolian, chinese = "Ном сайн. Үүл! Морь гэр?", "书本很好。白云！马匹房间？"
    assert translate(cyrillic, mongolian) == (chinese, ["Ном сайн.", "Үүл!", "Морь гэр?"])
    assert translate(cyrillic, chinese, direction=("zh", "mn"))[0] == mongolian
    assert translate(cyrillic, "Ном. Үүл? Гэр", lambda source: "书本")[0] == "书本。书本？书本"


def test_indents_bullets_and_tabs_stay(cyrillic):
    assert translate(cyrillic, "  - Ном.\tҮүл.") == ("  - 书本。\t白云。", ["Ном.", "Үүл."])


@pytest.mark.parametrize("line", ["", " \t", "3.75", "***", "😀", "https://a.org/b", "<br> {x} "])
def test_a_line_with_no_words_is_returned_as_it_is(cyrillic, line):
    assert translate(cyrillic, line) == (line, [])


def test_a_sentence_longer_than_any_in_training_is_cut_at_clauses(cyrillic):
    found, seen = translate(cyrillic, "ном сайн, " * 60 + "гэр.")
    assert found == "书本很好," * 60 + "房间。"
    assert len(seen) > 1 and all(part.endswith((",", ".")) for part in seen)


@pytest.mark.parametrize(
    "span", ["4096", "3.75", "a@b.mn", "{name}", "%s", "x_y", "🙂", "\x1b[1m", "Qwerty"]
)
@pytest.mark.parametrize("folder", ["cyrillic", "untaught"])
def test_a_span_comes_through_whether_the_model_copies_it_or_not(request, folder, span):
    folder, line = request.getfixturevalue(folder), f"Ном {span} гэр."
    for script in (scripted.word_for_word, lambda source: "书本房间。"):
        found, seen = translate(folder, line, script)
        assert found == f"书本{span}房间。"
        assert span not in seen[-1]


def test_spans_follow_their_markers_but_those_that_only_order_tells_apart_keep_it(cyrillic):
    def swapping(source):
        return "♕书本♔"

    assert translate(cyrillic, "{a} ном {b}", swapping)[0] == "{b}书本{a}"
    assert translate(cyrillic, "%s ном %d", swapping)[0] == "%s书本%d"


def test_tags_enclose_their_words_with_the_targets_spaces(cyrillic):
    assert translate(cyrillic, "Ном <b>сайн</b> гэр.")[0] == "书本<b>很好</b>房间。"
    found, _ = translate(cyrillic, "书本<b>很好</b>房间。", direction=("zh", "mn"))
    assert found == "Ном <b>сайн</b> гэр."


def test_a_hypothesis_that_keeps_the_spans_beats_a_likelier_one(cyrillic):
    assert translate(cyrillic, "Ном 4096", lambda source: ["书本", "⚀学校"])[0] == "4096学校"
    assert translate(cyrillic, "Ном.", lambda source: ["。", "学校。"])[0] == "学校。"


def test_placeholders_that_the_model_made_up_go(cyrillic):
    assert translate(cyrillic, "Ном гэр", lambda source: "书本{0}房间♔")[0] == "书本房间"


def test_a_number_in_words_is_not_put_in_twice(cyrillic):
    assert translate(cyrillic, "Ном 3", lambda source: "三本书") == ("三本书", ["Ном 3"])
    assert translate(cyrillic, "Ном 3", lambda source: "四本书")[0].count("3") == 1


@pytest.mark.parametrize(
    ("amount", "wanted"),
    [
        ("1.5 сая", "150万"),
        ("1,5 сая", "150万"),
        ("1,500 сая", "15亿"),
        ("$5 сая", "$500万"),
        ("3-5 сая", "300万-500万"),
        ("2 сая 500 мянга", "250万"),
        ("2 их наяд", "2万亿"),
        ("30亿", "3 тэрбум"),
        ("3千万", "30 сая"),
        ("5百", "500"),
        ("1亿2000万", "120 сая"),
        ("1万5", "15 мянга"),
        ("3万500", "30.5 мянга"),
        ("100多万", "1 сая+"),
        ("0,125 сая", "12.5万"),
    ],
)
def test_large_numbers_keep_their_value(cyrillic, amount, wanted):
    direction = ("zh", "mn") if has_han(amount) else ("mn", "zh")
    assert translate(cyrillic, amount, direction=direction)[0] == wanted


def amounts(text, source, target):
    found = with_scales(find_literals(text), text, language(source), language(target))
    return [span.target for *_, span in found]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("10千米", "10"),
        ("1万千瓦", "10 мянга"),
        ("1万5千米", "15 мянга"),
        ("3百分点", "3"),
        ("2019百度大会", "2019"),
        ("2020 万事如意", "2020"),
        ("2021十大新闻", "2021"),
        ("2020万元", "20.2 сая"),
        ("2000万科研经费", "20 сая"),
        ("12020万科研经费", "120.2 сая"),
    ],
)
def test_a_word_may_only_start_like_one_of_scale(text, wanted):
    assert amounts(text, "zh", "mn") == [wanted]


def test_any_digits_may_stand_before_a_word_of_scale():
    rng = random.Random(0)
    pieces = [*"01０᠐,.- \u202f多万百", "010", "456", " 000", "сая", " сая"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(2, 8)))
        for direction in (("zh", "mn"), ("mn", "zh")):
            assert all(regex.search(r"\d", x) for x in amounts(text, *direction)), text


def test_a_word_of_scale_may_have_a_suffix(cyrillic):
    assert translate(cyrillic, "Ном 5 саяар", lambda source: "书本⚀") == ("书本500万", ["Ном ⚀-ар"])


@pytest.mark.parametrize(
    "layout",
    [
        "12\t{}\t\t{}\t",
        "| {} | {} |",
        "{}\n{}  ",
        "<td>{}</td><td>{}</td>",
        "<p>{}</p> <p><b>{}</b></p>",
        "（1）{}<br>2.{}",
        "- [ ] {}\t① {}",
    ],
)
def test_cells_blocks_and_list_markers_keep_their_places(cyrillic, layout):
    mongolian, chinese = layout.format("Ном сайн", "Гэр"), layout.format("书本很好", "房间")
    assert translate(cyrillic, mongolian) == (chinese, ["Ном сайн", "Гэр"])
    assert translate(cyrillic, chinese, direction=("zh", "mn"))[0] == mongolian


@pytest.mark.parametrize("marks", [("**", "**"), ("[", "](a.html)"), ("<i>", "</i>")])
def test_inline_marks_cling_to_their_words_within_a_block(cyrillic, marks):
    found, _ = translate(
        cyrillic, "<p>书本{}很好{}房间。</p>".format(*marks), direction=("zh", "mn")
    )
    assert found == "<p>Ном {}сайн{} гэр.</p>".format(*marks)


@pytest.mark.parametrize("output", ["", " ", "。"])
def test_a_sentence_that_the_model_leaves_out_stays_as_it_is(cyrillic, output):
    assert translate(cyrillic, "Ном гэр.", lambda source: output)[0] == "Ном гэр."


def test_a_loop_is_said_once_unless_the_source_has_it(cyrillic):
    assert translate(cyrillic, "Ном гэр", lambda source: "书本" + "房间" * 9)[0] == "书本房间"
    assert translate(cyrillic, "Ном гэр гэр гэр")[0] == "书本房间房间房间"


@pytest.mark.parametrize(
    "line",
    [
        "САЙН ЁС ҮҮЛ МОРЬ.",
        "Сайн Ёс Үүл Морь.",
        unicodedata.normalize("NFD", "Сайн ёс үүл морь."),
        "Caйн ёс vvл мopь.",
        "Сайн ёс її\u200bл\xa0морь.",
    ],
)
def test_the_model_reads_text_in_the_form_that_it_learnt(cyrillic, line):
    assert translate(cyrillic, line)[1] == ["Сайн ёс үүл морь."]


def test_traditional_characters_are_simplified(cyrillic):
    assert translate(cyrillic, "學校馬匹。", direction=("zh", "mn"))[1] == ["学校马匹。"]


def test_a_url_is_not_respelt(cyrillic):
    found, _ = translate(cyrillic, "學校 https://a.org/學校", direction=("zh", "mn"))
    assert found == "Сургууль https://a.org/學校"


def test_suffixes_get_the_mark_of_training_and_a_last_vowel_keeps_its_own():
    old, new = (f"ᠨᠣᠮ{mark}ᠤᠨ ᠠᠬ{MVS}ᠠ" for mark in (NNBSP, MVS))
    assert Form.of("mn", {old: 1}).respell(new) == old
    assert Form.of("mn", {new: 1}).respell(old) == new


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("这是一本书。", "Han script"),
        ("ᠨᠣᠮ ᠤᠰᠤ", "Mongolian script"),
        ("This is not what it reads.", "Latin script"),
        ("Это предложение написано совсем на другом языке.", "Russian"),
        ("Я и он в г. Москве, а ты с ней и с ним у себя дома на работе.", "Russian"),
    ],
)
def test_foreign_text_is_refused_but_a_stray_line_stops_nothing(cyrillic, caplog, line, found):
    model, _ = scripted.model(cyrillic)
    with pytest.raises(UserError, match=f"line 1: looks like {found}.*mn in Cyrillic.*check -s"):
        model.translate([line], "mn", "zh")
    assert model.translate(["Ном", line, "Гэр"], "mn", "zh") == ["书本", line, "房间"]
    assert f"line 2: looks like {found}" in caplog.text


def test_any_usual_code_names_a_language_but_not_another_writing(cyrillic):
    assert translate(cyrillic, "Ном", direction=("khk_Cyrl", "zh-CN"))[0] == "书本"
    with pytest.raises(UserError, match="Simplified script, not as zh-TW asks"):
        translate(cyrillic, "Ном", direction=("mon", "zh-TW"))
    with pytest.raises(UserError, match="Cyrillic script, not as mn-Mong asks"):
        translate(cyrillic, "Ном", direction=("mn-Mong", "zh"))


def test_the_n_best_of_a_line_differ_in_one_sentence(cyrillic):
    choices = {"Ном.": ["书本。", "书本。", "礼节。"], "Гэр.": ["房间。", "学校。"]}
    model, _ = scripted.model(cyrillic, choices.get)
    (found,) = model.translate_detailed(["Ном. Гэр."], "mn", "zh", nbest=4)
    assert found.nbest == (("书本。房间。", -2), ("书本。学校。", -3), ("礼节。房间。", -4))


def test_a_sentence_that_comes_again_is_searched_once(cyrillic):
    model, seen = scripted.model(cyrillic)
    assert model.translate(["Ном. Гэр.", "Ном."], "mn", "zh") == ["书本。房间。", "书本。"]
    assert seen == ["Ном.", "Гэр."]


def test_a_long_input_keeps_its_order_and_its_line_numbers(cyrillic, monkeypatch):
    monkeypatch.setattr("fairseq_dual.inference.model._LINES", 3)
    model, lines = scripted.model(cyrillic)[0], [f"Ном {word}." for word in scripted.WORDS]
    assert model.translate(lines, "mn", "zh") == list(map(scripted.word_for_word, lines))
    with pytest.raises(TypeError, match="line 9 is None"):
        model.translate([*lines, None], "mn", "zh")
