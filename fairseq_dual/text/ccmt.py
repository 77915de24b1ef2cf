"""The XML in which CCMT and CWMT ship sources, references and submissions."""

import re
from collections.abc import Callable, Iterable
from copy import deepcopy

from lxml import etree

from fairseq_dual.errors import UserError

SegmentId = tuple[str, str]  # document, segment

_START = re.compile(r"\s*<(\?xml|!DOCTYPE|(src|ref|tst)set\b)", re.IGNORECASE)
_DECLARATION = re.compile(r"^\s*<\?xml.*?\?>")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def is_xml(first_lines: list[str]) -> bool:
    return bool(_START.match("".join(first_lines)))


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

    def submission(self, translate: Callable[[list[str]], list[str]], system: str) -> str:
        """This `srcset` as a `tstset`, with each segment replaced by its translation."""
        if self.root.tag != "srcset" or len(self.versions) > 1:
            raise UserError(f"{self.name} holds a <{self.root.tag}>: translate takes one <srcset>")
        translations = iter(translate(list(self.versions[0].values())))
        root = deepcopy(self.root)
        root.tag = "tstset"
        description = etree.Element("system", site=system, sysid=system)
        description.text, description.tail = system, root.text
        root.insert(0, description)
        for document in root.iter("DOC", "doc"):
            document.set("sysid", system)
            for segment in list(document.iter("seg")):
                segment[:] = []
                segment.text = _NOT_XML.sub("", next(translations))
        return etree.tostring(root, encoding="UTF-8", xml_declaration=True).decode()
