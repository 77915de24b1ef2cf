"""Finding what a translation must not change. Every repeat is bounded or can't backtrack."""

from collections.abc import Iterator

import regex

from fairseq_dual.text.masking import Found, Kind, Span
from fairseq_dual.text.scripts import SPACED_LETTER

_ASCII = "A-Za-z0-9"
_URL = (
    rf"(?<![{_ASCII}])(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:)"
    rf"(?:[{_ASCII}!#$%\&*+,./:;=?@_\~\-]|\([^\s()]{{0,100}}\)"
    # Chinese runs on after an address with no space, so other letters must begin a part of it.
    r"|(?<=[/=#_]|\P{ASCII}[.\-])[[\p{L}\p{M}]--\p{ASCII}]++)+(?<![.,;:!?*\-])"
)
_MAIL = rf"(?<![{_ASCII}._%+\-])[{_ASCII}._%+\-]{{1,64}}+@[{_ASCII}\-]++(?:\.[{_ASCII}\-]++)++"
_PLACEHOLDER = (
    r"\{\{[^{}]{0,100}+\}\}|\{%[^{}]{0,100}%\}|[$#%]?\{(?:[^{}\s]{0,100}+|[ -z]{0,100}+)\}"
    r"|(?<!\d)%(?:\(\w{1,50}\)|\d\$)?[\-+#0]?\d{0,2}(?:\.\d)?l{0,2}[sdifuxXeEgGcr@](?![A-Za-z%])"
    rf"|%[A-Z_]{{2,50}}%|(?<!\d)%\d(?!\d)|\$[A-Za-z_][{_ASCII}_]*+|`[^`]{{1,200}}+`"
)
# Those all in ASCII are found later, among the literals.
_FILE = (
    rf"(?<![{_ASCII}])[A-Z]:\\(?:[^\\\s]{{1,60}}+\\)++[{_ASCII}_.\-]*(?<!\.)"
    rf"|(?:(?<![{SPACED_LETTER}\d_\-])(?=[{_ASCII}_\-]{{0,60}}+\P{{ASCII}})[{SPACED_LETTER}\d_\-]{{1,60}}+"
    rf"|(?<=[\s“\"「《])\p{{Han}}[\w\-]{{0,20}}+)\.[a-z][a-z0-9]{{1,3}}(?![{_ASCII}])"
)
_CODE_ELEMENT = r"<(?P<element>code|kbd|pre|script|style)\b[^<>]{0,200}>.{0,500}?</(?P=element)>"
BLOCK_TAG = r"(?i:</?(?:br|p|div|li|ul|ol|t[dhr]|h[1-6r])\b)|\\n"
_ATTRIBUTE = r"""\s++[\w:\-]++(?:=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]++))?"""
_MARKUP = (
    rf"</?[{_ASCII}][{_ASCII}:_\-]*+(?:(?=[^<>=]{{1,50}}=)(?:{_ATTRIBUTE}){{1,20}}+)?\s?/?>"
    r"|<!--[^<>]{0,500}-->|&#?\w{2,10};|\[/?(?:[bius]|url|code|quote)\]|\\[nt](?![a-z\\])"
    r"|\[(?=[^\[\]]{1,200}+\]\([^\s()]{1,500}+\))|\]\([^\s()]{1,500}+\)|[\~=#]{2,}+|\*++"
    r"|(?<!\w)(?:__?|\&)(?=[\p{L}--\p{ASCII}])|(?<=[\p{L}--\p{ASCII}])__?(?!\w)"
    # A menu's access key, a subtitle's override, and a terminal's colours.
    r"|\([\&_][A-Z]\)|\{\\[^{}]{1,50}+\}|\x1b\[[\d;]{0,20}[A-Za-z]"
)
# Markers are such symbols too, so a text's own are never taken for ours.
_EMOJI = (
    r"(?:[[\p{So}\p{Extended_Pictographic}\p{Emoji_Modifier}]--[°℃℉№‼⁉]]|[#*0-9]\ufe0f?\u20e3)"
    r"[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+|(?<!\S)[:;]-?[()DP](?!\S)"
)
_VERBATIM = regex.compile(
    rf"(?V1)(?P<TAG>(?={BLOCK_TAG})(?:{_MARKUP})"
    rf"|(?:(?!{BLOCK_TAG}|{_CODE_ELEMENT})(?:{_MARKUP}|{_EMOJI}))++)"
    rf"|(?P<NAME>{_URL}|{_MAIL}|{_PLACEHOLDER}|{_FILE}|{_CODE_ELEMENT})"
)

_NUMBER = (
    r"(?:(?<![^\s(（:：，=\p{Han}])[\-+−])?"
    r"\p{Sc}?(?:\d{1,3}(?:[ \xa0\u202f]\d{3})++(?!\d)|\d++)"
    r"(?:[.,:/\-–]\d++)*+(?:[%‰％℃℉\p{Sc}]|°[CF]?)?"
)
_TOKEN = (
    rf"(?:(?<![^\s(“\"'\p{{Han}}])(?:--?|[~.]{{0,2}}/|[.@#]))?(?<![{_ASCII}_])[{_ASCII}_]++"
    rf"(?:(?:[./\\=+\-]|:\\|::)[{_ASCII}_]++)*+(?:\(\)|\+\+|#)?"
)
_LITERALS = regex.compile(rf"(?V1){_NUMBER}(?![A-Z_]|\.[a-z]{{2}})(?P<number>)|{_TOKEN}")
_NUMBERS = regex.compile(f"(?V1){_NUMBER}")
# What tells a name in code from a word: not "e.g", "and/or" or "well-known".
_CODE = regex.compile(
    r"^(?:--|-\w$|[~./@#])|[_\\=(+#]|::|/.+/|[a-z][A-Z]|\w\.[a-z]{2}|[A-Za-z][\-.]?\d|\d[A-Z]"
)
_IN_WORD = regex.compile(rf"(?V1)[\p{{Latin}}&&{SPACED_LETTER}]")


def find_verbatim(text: str) -> Iterator[Found]:
    """Addresses, placeholders, markup and emoji, whose insides are not text of the language."""
    for match in _VERBATIM.finditer(text):
        yield match.start(), match.end(), Span(Kind[str(match.lastgroup)], match[0], match[0])


def find_literals(text: str) -> Iterator[Found]:
    """Numbers, and names such as `setup.py`, `max_len`, `--beam` and `UTF-8`."""
    for match in _LITERALS.finditer(text):
        start, end = match.span()
        if match.lastgroup:
            yield start, end, Span(Kind.NUMBER, match[0], match[0])
        elif _CODE.search(match[0][:200]) and not _IN_WORD.search(
            text[max(0, start - 1) : start] + text[end : end + 1]
        ):
            yield start, end, Span(Kind.NAME, match[0], match[0])
        else:
            for number in _NUMBERS.finditer(text, start, end):
                yield number.start(), number.end(), Span(Kind.NUMBER, number[0], number[0])
