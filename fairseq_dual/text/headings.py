"""What the heading of a table's column says: a language, a side, or nothing of either."""

import regex

from fairseq_dual.text.languages import LANGUAGES, UNKNOWN, Language, as_name, language, writing_of

ROLES = (
    ("source", "src", "original", "input", "原文", "源文", "эх", "text"),
    ("target", "tgt", "trg", "translation", "reference", "output", "译文", "орчуулга"),
)
_OTHER_WORDS = (
    "sentence sent segment line cyrillic simplified traditional хэл текст 简体 繁体 句子 西里尔"
)
_PLAIN = {*ROLES[0], *ROLES[1], *_OTHER_WORDS.split()}
_IN_HAN = {*_PLAIN, *(name for x in LANGUAGES for name in x.other_names.split())}
_WORD = regex.compile(r"(?V1)(?=\p{Han})\L<known>|[\p{L}--\p{Han}]+|\p{Han}", known=_IN_HAN)
_ASIDE = regex.compile(r"\([^()]*\)")
_LONGEST = 60  # characters


class Heading:
    """Such as "text_mn", "English (United States)" or "中文译文"."""

    def __init__(self, cell: str) -> None:
        cell = cell.strip().lower()[:_LONGEST]
        self.words = _WORD.findall(cell)
        bare = _WORD.findall(_ASIDE.sub(" ", cell))
        own = [x for x in bare if x not in _PLAIN] or [x for x in self.words if x not in _PLAIN]
        self.name = "_".join(own)
        # A code may have a script and a region. A sentence may start with a word like a code.
        is_code = len(own) == 1 or regex.fullmatch(r"[a-z]+([\-_][a-z]{2,4}){1,2}", cell)
        self.about: Language = language(self.name) if is_code else UNKNOWN
        # "Sentence A", or the numbers that pandas gives to unnamed columns.
        is_plain = (len(self.name) < 2 and bool(_PLAIN & {*self.words})) or cell in ("0", "1")
        self.is_known = is_plain or self.about is not UNKNOWN
        self._cell = cell

    def names(self, lang: str) -> bool:
        if as_name(lang).lower() in (self.name, as_name(self._cell)):
            return True
        writings = {writing_of(self.name), writing_of(lang)} - {None}
        return self.about is language(lang) is not UNKNOWN and len(writings) < 2
