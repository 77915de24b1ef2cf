"""Where a line's sentences end, and where one that is too long is best cut."""

from collections.abc import Iterator

import regex

from fairseq_dual.text.languages import Language
from fairseq_dual.text.masking import MARKERS, Kind, Masked
from fairseq_dual.text.protection import BLOCK_TAG, find_verbatim

_CLOSER = r"[\p{Pe}\p{Pf}\"'“]"
# A mark, then what closes with it. Full-width and Mongolian marks need no space after them.
_END = regex.compile(
    r"(?V1)(?P<mark>[\p{STerm}…།]++)"
    rf"(?P<closers>(?:[{_CLOSER}--“]|“(?!\w))*+)(?P<gap>[\s{Kind.TAG.slot}]*+)"
)
_INNER_MARK = regex.compile(r"[\p{STerm}…།][^\p{STerm}…།\p{L}]*+\p{L}")
_MAY_ENCLOSE = regex.compile(rf"[.?!][!-~]|[<`{MARKERS}]")
_SURE = regex.compile("[。｡！？᠃᠉།]")
_ENDED = regex.compile(rf"[\p{{STerm}}…།]{_CLOSER}{{0,3}}$")
# An aside or a short quotation stays whole, so that its marks stay paired.
_ENCLOSED = regex.compile(
    "|".join(
        "{0}[^{0}{1}]{{1,80}}+{1}".format(*map(regex.escape, pair))
        for pair in ("()", "（）", "“”", "„“", "«»", "《》", "「」", '""')
    )
)
_LAST_WORD = regex.compile(r"(?r)[\p{L}\p{M}]*+(?:(?<!\S)\d{1,2})?")
_NEXT = regex.compile(r"[\p{Ps}\p{Pi}\"'¿¡]{0,3}+(?P<first>.)")
_BLOCK_TAG = regex.compile(BLOCK_TAG)
_CELL_BORDER = regex.compile(r"(?<!\s)\s*?[\t\n|][\s|]*+")
_LONGEST_ABBREVIATION = 4  # of those that the table lacks

_CUTS = [
    regex.compile(r"(?r)\p{Term}\s|[，；：、᠂᠄]"),
    regex.compile(r"(?r)[^\S\u202f\xa0]"),
    regex.compile(r"(?rs).(?=[^\p{M}\u200d])"),
]


def split_sentences(line: Masked, about: Language) -> list[Masked]:
    """The parts rejoin to the line. Blanks, tags and emoji go with the end that they follow.

    What parts blocks or a table's cells is a part of its own.
    """
    ends = {*_marked_ends(line.text, about), *_block_ends(line)}
    return line.split(sorted(ends - {0, len(line.text)}))


def sentences_of(line: str, about: Language) -> list[str]:
    """Of plain text."""
    if not _INNER_MARK.search(line):
        return [line]
    # Finding addresses and markup is slow, and most lines have no mark that could be inside one.
    masked = Masked(line).masking(find_verbatim(line) if _MAY_ENCLOSE.search(line) else ())
    parts = masked.split(sorted(set(_marked_ends(masked.text, about)) - {0, len(masked.text)}))
    return [str(part).strip() for part in parts]


def has_end(text: str) -> bool:
    return bool(_ENDED.search(text[-4:]))


def cut(sentence: Masked, width: int) -> list[Masked]:
    """Parts of at most `width` characters: at clauses if possible, or else at words."""
    text, ends = sentence.text, [0]
    while len(text) - ends[-1] > width:
        start = ends[-1] + width // 3
        found = (kind.search(text, start, ends[-1] + width) for kind in _CUTS)
        ends.append(next((match.end() for match in found if match), ends[-1] + width))
    return sentence.split(ends[1:])


def _marked_ends(text: str, about: Language) -> Iterator[int]:
    inside = {n for match in _ENCLOSED.finditer(text) for n in range(*match.span())[1:]}
    has_capitals = text != text.lower()
    for match in _END.finditer(text):
        if match.end("closers") not in inside and _is_end(match, about, has_capitals):
            # An opening tag stands against the next sentence's first word.
            yield match.end("closers") + len(match["gap"].rstrip(Kind.TAG.slot) or match["gap"])


def _is_end(match: regex.Match[str], about: Language, has_capitals: bool) -> bool:
    text, mark = match.string, match["mark"]
    if not (following := _NEXT.match(text, match.end())):
        return False
    first = following["first"]
    if regex.match(r"[\p{Term}\p{Pe}]", first):
        return False
    if _SURE.search(mark):
        return True
    word = _LAST_WORD.match(text, max(0, match.start() - 30), match.start())[0]  # type: ignore[index]
    if not match["gap"]:
        # Only where the space was forgotten, or is never written.
        is_caseless = first.isalpha() and not (first.isupper() or first.islower())
        is_word = len(word) > (_LONGEST_ABBREVIATION if word.isascii() else 1) and word.islower()
        follows_word = is_word and word not in about.abbreviations.split() and first.isupper()
        return mark[-1] != "…" and (follows_word or (is_caseless and mark != "."))
    goes_on = first.islower() and has_capitals
    if mark != "." or match["closers"]:
        return not goes_on or (mark in "!?" and not match["closers"])
    if word.isdecimal():
        is_item = match.start() - len(word) < 3
        return not (goes_on or is_item or about.ordinal_stop)
    if word.lower() in about.abbreviations.split() or (
        len(word) == 1 and word.upper() != word.lower()
    ):
        return False
    return not goes_on or len(word) > _LONGEST_ABBREVIATION


def _block_ends(line: Masked) -> Iterator[int]:
    for slot, span in zip(line.slots, line.spans, strict=True):
        if span.kind is Kind.TAG and _BLOCK_TAG.match(span.source):
            yield from (slot, slot + 1)
    for border in _CELL_BORDER.finditer(line.text):
        yield from border.span()
