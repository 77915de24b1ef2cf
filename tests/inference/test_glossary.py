import pytest
import scripted
from samples import FORMS

from fairseq_dual.errors import UserError

LINE, WANTED = "Ном морь гэр.", "典籍马匹蒙古包。"


@pytest.fixture
def translate(cyrillic, tmp_path):
    def run(glossary, line=LINE, script=scripted.word_for_word, direction=("mn", "zh")):
        if not isinstance(glossary, dict):
            saved = glossary if isinstance(glossary, bytes) else glossary.encode()
            (glossary := tmp_path / "terms").write_bytes(saved)
        model, _ = scripted.model(cyrillic, script)
        return model.translate([line], *direction, glossary=glossary)[0]

    return run


def test_terms_are_used_even_by_a_model_that_drops_them(translate):
    terms = {"ном": "典籍", "гэр": "蒙古包"}
    assert translate(terms) == translate(terms, script=lambda source: "马匹。") == WANTED


@pytest.mark.parametrize(
    ("line", "wanted"),
    [("НОМ", "典籍"), ("номын гэр", "典籍"), ("ном сайн гэр", "名著"), ("номхон гэр", "某房间")],
)
def test_a_term_matches_in_any_case_with_suffixes_and_the_longest_first(translate, line, wanted):
    assert translate({"ном": "典籍", "Ном сайн": "名著"}, line).startswith(wanted)


@pytest.mark.parametrize(
    ("term", "word"),
    [
        ("ажил", "ажлын"),
        ("хавтас", "хавтсанд"),
        ("бодлого", "бодлогын"),
        ("компани", "компаниас"),
        ("морь", "морийг"),
        ("багш", "багшид"),
        ("уншигч", "уншигчдын"),
    ],
)
def test_a_stem_may_lose_a_vowel_before_its_suffix(translate, term, word):
    assert "典籍" in translate({term: "典籍"}, f"Сайн {word} гэр.")


def test_a_mapping_serves_both_directions(translate):
    assert translate({"典籍": "ном", "蒙古包": "гэр"}) == WANTED


def test_chinese_terms_need_no_spaces(translate):
    found = translate({"书本": "судар"}, "学校書本房间。", direction=("zh", "mn"))
    assert found == "Сургууль судар гэр."


def test_a_chinese_term_is_not_made_of_the_ends_of_two_words(translate):
    terms = {"校房": "анги", "冬": "хүйтэн"}
    found = translate(terms, "学校房间冬天。", direction=("zh", "mn"))
    assert "анги" not in found and "хүйтэн" in found


@pytest.mark.parametrize(
    "text",
    [
        "ном\t典籍\nгэр\t蒙古包\n",
        'ном,典籍\n\n"гэр","蒙古包"\n',
        "典籍;ном\n蒙古包;гэр\n",
        "My terms\nzh\tmn\n典籍\tном\t\n蒙古包\tгэр\t\n",
    ],
)
def test_files_are_read_as_people_save_them(translate, text):
    assert {translate(save(text)) for save in FORMS.values()} == {WANTED}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ном\t典籍\nгэр\n", "terms, line 2: has 1 column"),
        ("ном\t典籍\nНом\t书\n", "terms, line 2: 'Ном' is '书' here, but '典籍' in line 1"),
        ("书\tbook\n", "terms are in .* script"),
        ("\n", "terms is empty"),
    ],
)
def test_a_file_that_is_unclear_is_refused(translate, text, message):
    with pytest.raises(UserError, match=message):
        translate(text)
