"""The XML in which CCMT and CWMT ship sources, references and submissions."""

import re
from collections.abc import Iterable
from itertools import groupby

from lxml import etree

from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require

SegmentId = tuple[str, str]  # document, segment

_START = re.compile(
    r"\s*(<!--.{0,2000}?-->\s*){0,9}<(\?xml|!DOCTYPE|mteval\b|(src|ref|tst)set\b)", re.IGNORECASE
)
_DECLARATION = re.compile(r"^\s*<\?xml.*?\?>")
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_DESCRIPTION = "Neural machine translation by fairseq_dual, a dual learning plugin for fairseq."
_DESCRIPTION_BYTES = range(60, 1501)  # the checker looks for its end near the file's start


def is_xml(first_lines: list[str]) -> bool:
    return bool(_START.match("".join(first_lines)))


def _is_in_place(segment: etree._Element) -> bool:
    return segment.tag == "seg" and any(True for _ in segment.iterancestors("DOC", "doc"))


class CcmtFile:
    """A `srcset`, `refset` or `tstset`."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self.name = name
        # The text is decoded already, whatever encoding its declaration names.
        text = _DECLARATION.sub("", "\n".join(lines))
        try:
            self.root = etree.fromstring(text, etree.XMLParser(resolve_entities="internal"))
        except etree.XMLSyntaxError as error:
            raise UserError(f"{name}, line {error.lineno}: broken XML: {error.msg}") from None
        self.versions = self._versions()

    def _versions(self) -> list[dict[SegmentId, str]]:
        """The text of each segment, once for each `site`, that is for each reference."""
        sites: dict[str, dict[SegmentId, str]] = {}
        for document in self.root.iter("DOC", "doc"):
            site = sites.setdefault(document.get("site") or document.get("sysid", ""), {})
            for segment in document.iter("seg"):
                key = (document.get("docid", ""), segment.get("id", ""))
                if key in site:
                    raise UserError(
                        f"{self.name}, line {segment.sourceline}: segment {key[1]!r} of document "
                        f"{key[0]!r} occurs twice; give each reference its own `site`"
                    )
                site[key] = re.sub(r" *\n[ \t]*", " ", "".join(segment.itertext()).strip(" \t\n"))
        for element in self.root.iter(etree.Element):
            if element.tag.lower() == "seg" and not _is_in_place(element):
                raise UserError(
                    f"{self.name}, line {element.sourceline}: a segment must be a <seg> in a <DOC>"
                )
        if not any(sites.values()):
            raise UserError(f"{self.name}, line {self.root.sourceline}: no <seg> inside a <DOC>")
        return list(sites.values())

    @property
    def ids(self) -> list[SegmentId]:
        return list(self.versions[0])

    def texts(self, ids: list[SegmentId]) -> list[list[str]]:
        """Each version's segments, in the order of `ids`."""
        for version in self.versions:
            if odd := version.keys() ^ set(ids):
                document, segment = min(odd)
                raise UserError(
                    f"{self.name}: segment {segment!r} of document {document!r} is not in every "
                    "source, translation and reference"
                )
        return [[version[key] for key in ids] for version in self.versions]

    def submission(
        self,
        translations: Iterable[str],
        direction: Direction,
        system: str,
        description: str | None,
    ) -> str:
        """This `srcset` as a `tstset`. CWMT's checker reads it by lines, hence the fixed layout."""
        if self.root.tag != "srcset" or len(self.versions) > 1:
            raise UserError(f"{self.name} holds a <{self.root.tag}>: translate takes one <srcset>")
        description = " ".join((description or _DESCRIPTION).split())
        size = len(description.encode())
        require(
            size in _DESCRIPTION_BYTES, f"--description has {size} bytes: CWMT takes 60 to 1,500"
        )
        defaults = {"setid": "", "srclang": direction.source, "trglang": direction.target}
        root = etree.Element("tstset", {key: self.root.get(key, x) for key, x in defaults.items()})
        etree.SubElement(root, "system", site=system, sysid=system).text = f"\n{description}\n"
        texts = iter(list(translations))
        for source in self.root.iter("DOC", "doc"):
            document = etree.SubElement(root, "DOC", docid=source.get("docid", ""), sysid=system)
            for parent, segments in groupby(source.iter("seg"), lambda seg: seg.getparent()):
                into = document if parent is source else etree.SubElement(document, "p")
                for segment in segments:
                    translated = etree.SubElement(into, "seg", id=segment.get("id", ""))
                    translated.text = _NOT_XML.sub("", next(texts))
        etree.indent(root, space="")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(root, encoding="unicode")}'
