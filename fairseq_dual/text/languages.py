"""Everything that depends on the language, in one table."""

from dataclasses import dataclass

import regex


@dataclass(frozen=True)
class Language:
    segmenter: str = "bpe"
    bleu_tokenizer: str = "13a"
    # Unicode scripts that tell this language from another; Latin turns up everywhere.
    scripts: tuple[str, ...] = ()


_LANGUAGES = {
    "mn": Language("bpe", "intl", ("Mongolian", "Cyrillic")),
    "zh": Language("word+bpe", "zh", ("Han",)),
    "ja": Language("sentencepiece", "char", ("Han", "Hiragana", "Katakana")),
    "bo": Language("sentencepiece", "intl", ("Tibetan",)),
    "ug": Language("bpe", "intl", ("Arabic", "Cyrillic")),
    "ru": Language("bpe", "13a", ("Cyrillic",)),
}


def language(code: str) -> Language:
    """The defaults for a code such as `zh`, `zh_CN` or `zh-Hans`."""
    return _LANGUAGES.get(code.replace("-", "_").split("_")[0].lower(), Language())


def language_by_script(text: str) -> str:
    """The first code whose scripts cover most of the text, if over a fifth; or else "und"."""
    letters = {"und": sum(map(str.isalpha, text)) // 5}
    for code, about in _LANGUAGES.items():
        letters[code] = sum(len(regex.findall(rf"\p{{{name}}}", text)) for name in about.scripts)
    return max(letters, key=letters.__getitem__)
