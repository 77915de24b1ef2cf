"""The pairs of a TMX translation memory."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from fairseq_dual.errors import UserError, require
from fairseq_dual.text.decoding import read_text
from fairseq_dual.text.languages import UNKNOWN, language, resolve
from fairseq_dual.text.lines import MAX_LINE
from fairseq_dual.text.tables import one_line

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE = [f"{{*}}{tag}" for tag in ("bpt", "ept", "it", "ph", "ut")]  # a format's, not text


def read_tmx(path: Path, encoding: str | None, langs: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """A unit that lacks one of the languages has an empty side."""
    seen: set[str] = set()
    has_pair = False
    for unit in _units(path, encoding):
        for code in unit.iter(*_NATIVE_CODE):
            if code.get("type") == "lb":
                code.tail = f"\n{code.tail or ''}"
        etree.strip_elements(unit, *_NATIVE_CODE, with_tail=False)
        texts = {
            variant.get(_LANG) or variant.get("lang", ""): "".join(segment.itertext())
            for variant in unit.iter("{*}tuv")
            for segment in variant.iter("{*}seg")
        }
        source, target = (_side(f"{path}, line {unit.sourceline}", texts, x) for x in langs)
        seen |= texts.keys()
        has_pair = has_pair or bool(source and target)
        yield source, target
    require(
        has_pair,
        f"{path} has no unit in both {' and '.join(langs)}; "
        f"its languages are: {', '.join(sorted(seen)) or 'none'}",
    )


def _side(place: str, texts: dict[str, str], lang: str) -> str:
    if (code := resolve(lang, texts)) not in texts:
        alike = [x for x in texts if language(x) is language(lang) is not UNKNOWN]
        require(not alike, f"{place}: has {' and '.join(alike)}; give one as the code")
        return ""
    text = one_line(texts[code])
    require(len(text) <= MAX_LINE, f"{place}: longer than {MAX_LINE:,} characters")
    return text


def _units(path: Path, encoding: str | None) -> Iterator[etree._Element]:
    """Each is dropped once it has been read, so that memory does not grow with the file."""
    # The text is decoded already, whatever encoding its declaration names.
    parser = etree.XMLPullParser(tag="{*}tu", encoding="utf-8", resolve_entities="internal")
    try:
        for text in read_text(path, encoding):
            parser.feed(text.encode())
            for _, unit in parser.read_events():
                yield unit
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = " ".join(error.msg.split())
        raise UserError(f"{path}, line {error.lineno or 1}: broken XML: {cause}") from None
