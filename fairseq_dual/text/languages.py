"""Everything that depends on the language, in one table, and the codes that name its rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fairseq_dual.errors import UserError
from fairseq_dual.text.scripts import main_scripts


@dataclass(frozen=True)
class Language:
    name: str = "an unknown language"
    codes: str = "und"  # ISO 639-1 first, then ISO 639-2 and 639-3, and what CCMT writes
    scripts: tuple[str, ...] = ()
    segmenter: str = "bpe"
    bleu_tokenizer: str = "13a"
    abbreviations: str = ""  # words of two or more letters whose full stop ends no sentence
    ordinal_stop: bool = False  # "3." is "third"
    look_alikes: Mapping[str, str] = field(default_factory=dict)  # typed for a missing letter
    suffixes: str = ""  # a pattern for what may follow a noun within its word
    dropped_vowel: str = ""  # a pattern for what a noun may lose before such a suffix
    numerals: str = ""  # a pattern for each of 0 to 12 in words, months included
    scales: Mapping[str, int] = field(default_factory=dict)  # words that multiply a number
    over: str = "(?!)"  # a pattern for "more than" between a number and such a word
    not_scale: str = "(?!)"  # a pattern for where such a word only starts another
    other_names: str = ""  # that may head its column in a table

    @property
    def code(self) -> str:
        return self.codes.split()[0]


UNKNOWN = Language()
_LATIN, _CYRILLIC = ("Latin",), ("Cyrillic",)

LANGUAGES = [
    Language(
        "Mongolian",
        "mn mon khk mvf",
        ("Mongolian", "Cyrillic"),
        bleu_tokenizer="intl",
        other_names="монгол ᠮᠣᠩᠭᠣᠯ 蒙古语 蒙古文 蒙语 蒙文",
        abbreviations="төг мян проф док акад гэх жич жнь хууд тов орч ред дүүр гуд",
        look_alikes=dict(zip("vVYєЄїЇѳѲθɵƟγұҰ", "үҮҮөӨүҮөӨөөӨүүҮ", strict=True)),
        suffixes="(?:н?[уү][уү]д|(?<=ч)и?д)?"
        "(?:г?(?:и?й|ы)[нг]|н(?:ий|ы)|н?[аэоөи]?д|[аэоө]нд|[нгт]|т[аэо]й"
        "|(?:[нг]?(?:аа|ээ|оо|өө)|(?<=[аэоөия])[аэоө])[ср])?"
        "(?:[гх]?(?:аа|ээ|оо|өө))?",
        dropped_vowel="[аэоөи](?=[^аэоөиуүйы]?$)|ь$",
        numerals=r"""тэг  нэг(?:эн|д\w+)?|эхний|ᠨᠢᠭᠡ\w*  хоёр\w*|ᠬ[ᠣᠤ]ᠶᠠ\w+  гура?в\w*|ᠭᠤᠷᠪᠠ\w*
            дөрө?в\w*|ᠳ[ᠥᠦ]ᠷᠪᠡ\w*  тав(?:ан|д\w+)?|ᠲᠠᠪᠤ\w*  зургаа(?:н|д\w+)?|ᠵᠢᠷᠭᠤ\w+
            долоо(?:н|д\w+)?|ᠳ[ᠣᠤ]ᠯ[ᠣᠤ]ᠭ\w+  найм(?:ан|д\w+)?|ᠨᠠᠢᠮᠠ\w*  ес(?:өн|д\w+)?|ᠶᠢᠰᠦ\w*
            арав\w*|арван|ᠠᠷᠪᠠ\w*  арван.нэг\w*  арван.хоёр\w*""",
        scales={"мянга": 10**3, "мянган": 10**3, "сая": 10**6, "тэрбум": 10**9, "их наяд": 10**12},
    ),
    Language(
        "Chinese",
        "zh zho chi cmn cn",
        ("Han",),
        "word+bpe",
        "zh",
        other_names="中文 汉语 汉文 хятад",
        numerals="[零〇] [一首单] [二两双] 三 四 五 六 七 八 九 十 十一 十二",
        scales={"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8, "万亿": 10**12},
        over="[多余]",
        # Units, common words, and after a year whatever is not usually counted: 2019万科.
        not_scale=r"(?<!万\d)千(?:[米克瓦卡伏赫帕焦]|字节)|百[度货分科姓帕]|十(?![万亿])"
        r"|(?<=(?<![\d.,])(?:19|20)(?!00)\d\d ?)"
        r"(?:[百千]|万(?![元美欧港日英人名户个件次份例台辆吨股平亩多余亿])\p{Han})",
    ),
    Language("Japanese", "ja jpn jp", ("Han", "Hiragana", "Katakana"), "sentencepiece", "char"),
    Language("Tibetan", "bo bod tib", ("Tibetan",), "sentencepiece", "intl"),
    Language("Uyghur", "ug uig uy", ("Arabic", "Cyrillic"), bleu_tokenizer="intl"),
    Language(
        "Russian",
        "ru rus",
        _CYRILLIC,
        abbreviations="гг ул им см стр руб коп тыс млн млрд проф акад др пр напр рис обл",
    ),
    Language(
        "English",
        "en eng",
        _LATIN,
        other_names="englisch 英文 英语 англи",
        abbreviations="mr mrs ms dr prof st mt jr sr vs cf fig vol pp approx dept inc ltd gen rev",
        numerals="""zero  one|first|january  two|second|february  three|third|march
            four(?:th)?|april  five|fifth|may  six(?:th)?|june  seven(?:th)?|july  eighth?|august
            nine|ninth|september  ten(?:th)?|october  eleven(?:th)?|november  twelve|december""",
        scales={"thousand": 10**3, "million": 10**6, "billion": 10**9},
    ),
    Language(
        "German",
        "de deu ger",
        _LATIN,
        other_names="deutsch",
        abbreviations="dr prof hr fr nr str st bzw ca vgl ggf evtl inkl sog abb bzgl mio mrd",
        ordinal_stop=True,
        numerals=r"""null  ein\w{0,2}|erst\w+|januar  zwei\w*|februar  drei|dritt\w+|märz
            vier\w*|april  fünf\w*|mai  sechs\w*|juni  sieb\w+|juli  acht\w*|august
            neun\w*|september  zehn\w*|oktober  elf\w*|november  zwölf\w*|dezember""",
    ),
    Language("French", "fr fra fre", _LATIN, abbreviations="mme mlle dr st cf"),
    Language("Spanish", "es spa", _LATIN, abbreviations="sr sra dr dra ud"),
    Language("Italian", "it ita", _LATIN),
    Language("Portuguese", "pt por", _LATIN),
    Language("Turkish", "tr tur", _LATIN, ordinal_stop=True),
    Language("Vietnamese", "vi vie", _LATIN),
    Language("Kazakh", "kk kaz", ("Cyrillic", "Arabic", "Latin")),
    Language("Korean", "ko kor", ("Hangul", "Han")),
    Language("Arabic", "ar ara arb", ("Arabic",)),
]
_BY_CODE = {
    code: x for x in LANGUAGES for code in f"{x.codes} {x.name.lower()} {x.other_names}".split()
}

# Parts of a code that say how the language is written.
_WRITINGS = {
    "Simplified": "hans cn sg",
    "Traditional": "hant tw hk mo",
    "Cyrillic": "cyrl khk",
    "Mongolian": "mong mvf",
}


def language(code: str) -> Language:
    """The row for a code such as `zh`, `zho`, `zh-CN` or `cmn_Hans`."""
    return _BY_CODE.get(_subtags(code)[0], UNKNOWN)


def writing_of(code: str) -> str | None:
    """The script, or kind of Chinese characters, that a code such as `zh-TW` asks for."""
    about = language(code)
    possible = ("Simplified", "Traditional") if about.code == "zh" else about.scripts
    # In `zh-Hans-TW`, the script outweighs the region.
    for subtag in sorted(_subtags(code), key=len, reverse=True):
        for writing in possible:
            if subtag in _WRITINGS.get(writing, "").split():
                return writing
    return None


def as_name(code: str) -> str:
    """A hyphen parts the two languages in fairseq's file names, so a code can't hold one."""
    return code.replace("-", "_")


def resolve(code: str, names: Collection[str]) -> str:
    """Which of a folder's languages the code means; the code itself if that is not clear."""
    if code in names:
        return code
    about = language(code)
    alike = [name for name in names if name == as_name(code)] or [
        name for name in names if about is not UNKNOWN and language(name) is about
    ]
    if len(alike) > 1:
        alike = [name for name in alike if writing_of(name) == writing_of(code)]
    return alike[0] if len(alike) == 1 else code


def likely_language(code: str, lines: Sequence[str]) -> Language:
    """For an unknown code, the first row that has the text's scripts. Latin tells nothing."""
    if (about := language(code)) is not UNKNOWN:
        return about
    scripts = set(main_scripts("".join(lines))) - {"Latin"}
    return next((x for x in LANGUAGES if scripts and scripts <= set(x.scripts)), UNKNOWN)


def require_language(code: str, lines: Sequence[str], setting: str, flag: str) -> Language:
    """Refuse a code that is not in the table, if the text's script needs another `setting`."""
    about, likely = language(code), likely_language(code, lines)
    if getattr(likely, setting) != getattr(about, setting):
        raise UserError(
            f"{code!r} is no language code that is known here, and the choice matters for text in "
            f"{main_scripts(''.join(lines))[0]} script: give a code such as {likely.code}, "
            f"or {flag}"
        )
    return about


def _subtags(code: str) -> list[str]:
    return as_name(code).lower().split("_")
