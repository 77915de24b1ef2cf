import random
import re

import jieba
import pytest
import regex
import samples
from commands import dual
from fairseq.data import Dictionary

from fairseq_dual.text import chinese
from fairseq_dual.text.segmenter import Segmenter, decode
from fairseq_dual.text.subwords import METHODS

AWKWARD = [
    *samples.MONGOLIAN,
    *samples.CHINESE,
    *"\u202f\u180e\u180b\u180f\u200c\u200d\u3000\xa0\u2028\x85\r\t\x0c\x1c\0\ufeff▁▅，！（２…龘😀\ue263",
    *"\U0010f000\U0010f001\U0010f021",
    *["@@", "@@ ", "</s>", "<s>", "<pad>", "<unk>", "<0x41>", "</w>", "madeupword0000"],
    *["#fairseq:overwrite", "New York Times", " ", " ", "  ", "x" * 70],
]


def awkward_lines(count, seed):
    rng = random.Random(seed)

    def piece():
        return rng.choice(AWKWARD) if rng.random() < 0.9 else chr(rng.randint(11, 0xD7FF))

    return ["".join(piece() for _ in range(rng.randint(0, 9))) for _ in range(count)]


@pytest.fixture(scope="module", params=METHODS)
def folder(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("segmenting")
    # Awkward text is learnt from too, so that it can get into the vocabulary.
    noisy = [(f"ном {line} a", f"书{line}a") for line in awkward_lines(150, seed=0)]
    train = samples.write(root / "train", samples.pairs(300) + noisy)
    valid = samples.write(root / "valid", samples.pairs(5, seed=1))
    flags = f"--segment {request.param} --max-ratio 99 --out {root}/data"
    dual(f"prepare -s mn -t zh --train {train} --valid {valid} {flags}")
    return root / "data"


@pytest.mark.parametrize("lang", ["mn", "zh"])
def test_any_line_survives_a_fairseq_dictionary(folder, lang):
    segmenter, dictionary = Segmenter(folder, lang), Dictionary.load(f"{folder}/dict.{lang}.txt")
    assert len(dictionary) % 8 == 0
    for line in awkward_lines(1500, seed=1):
        indices = dictionary.encode_line(" ".join(segmenter.encode(line)), add_if_not_exist=False)
        assert dictionary.unk() not in indices
        assert decode(dictionary.string(indices).split()) == re.sub(" +", " ", line.strip(" \t\r"))


def test_the_commands_keep_every_line(folder):
    text = "New York Times 说：“２……”\n\n书\r本\u2028@@ ▁ </s>\n"
    assert dual(f"decode {folder} -l zh", dual(f"encode {folder} -l zh", text)) == text


def test_the_longest_line_can_be_decoded_though_its_symbols_are_longer(folder):
    text = "龘" * 100_000 + "\n"
    assert dual(f"decode {folder} -l zh", dual(f"encode {folder} -l zh", text)) == text


@pytest.mark.parametrize(
    ("method", "symbols"),
    [("char", "图 书 馆 冬 天 。"), ("word", "图书馆 冬天 。"), ("word+bpe", "图书馆 冬天 。")],
)
def test_methods_cut_where_they_say(tmp_path, method, symbols):
    train = samples.write(tmp_path / "train", samples.pairs(200))
    valid = samples.write(tmp_path / "valid", samples.pairs(1, seed=9))
    flags = f"--segment zh={method} --out {tmp_path}/d"
    dual(f"prepare -s mn -t zh --train {train} --valid {valid} {flags}")
    assert dual(f"encode {tmp_path}/d -l zh", "图书馆冬天。") == symbols + "\n"


def test_a_model_cannot_spell_a_line_break_or_half_a_character():
    assert decode(["▁a", "<0x0A>", "b", "<0xE9>", "<unk>"]) == "a b"


def test_a_folder_of_format_1_keeps_its_meaning(tmp_path):
    """Users have such folders: change this test only together with a migration."""
    nnbsp = "\U0010f032"
    (tmp_path / "fairseq_dual.json").write_text('{"format": 1, "segmenters": {"mn": "bpe"}}')
    (tmp_path / "subwords.mn.model").write_text(f"#version: 0.2\n▁ a\n{nnbsp} b</w>\n", "utf-8")
    (tmp_path / "dict.mn.txt").write_text(f"▁a 1\n{nnbsp}b 1\n, 1\n", "utf-8")
    symbols = ["▁a", f"{nnbsp}b", ",", "<0xC3>", "<0xA9>"]
    assert Segmenter(tmp_path, "mn").encode("a\u202fb,é") == symbols
    assert decode(symbols) == "a\u202fb,é"


def test_chinese_is_cut_as_with_jiebas_whole_dictionary():
    whole, rng = jieba.Tokenizer(), random.Random(0)
    whole.FREQ, whole.total = whole.gen_pfdict(whole.get_dict_file())
    whole.initialized = True
    words = [word for word in whole.FREQ if regex.fullmatch(r"\p{Han}+", word)] + [
        "𠮷",
        "〇",
    ] * 9999
    for _ in range(500):
        text = "".join(rng.choices(words, k=6))
        assert list(chinese.cut_chinese(text)) == whole.lcut(text)
    assert whole.total == chinese._TOTAL
