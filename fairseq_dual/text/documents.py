"""One language's sentences, from plain text or CCMT XML, and their alignment with others."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from fairseq_dual.errors import UserError
from fairseq_dual.text.ccmt import CcmtFile, is_xml
from fairseq_dual.text.decoding import name_of
from fairseq_dual.text.lines import read_blocks


class Document:
    """A file, or standard input for None. Plain text streams, and can be read once."""

    def __init__(self, path: Path | None, encoding: str | None = None) -> None:
        self.name = name_of(path)
        blocks = read_blocks(path, encoding)
        first = next(blocks, [])
        self.blocks: Iterator[list[str]] = chain([first], blocks)
        self.xml = CcmtFile(self, self.name) if is_xml(first) else None
        if self.xml:
            self.blocks = iter(self.xml.texts(self.xml.ids)[:1])

    @property
    def place(self) -> str:
        """What a message puts before a sentence's number."""
        return f"{self.name}, {'segment' if self.xml else 'line'}"

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.blocks)


def align(documents: Sequence[Document]) -> Iterator[tuple[list[str], ...]]:
    """For each sentence, each document's versions of it: several for a set of references.

    XML files are matched by segment id, and plain text by line.
    """
    ids = next((document.xml.ids for document in documents if document.xml), [])
    columns = [
        map(list, zip(*document.xml.texts(ids), strict=True))
        if document.xml
        else ([line] for line in document)
        for document in documents
    ]
    rows = enumerate(zip_longest(*columns), 1)
    for number, row in rows:
        if None not in row:
            yield row
            continue
        # Blank lines after the end of the shortest file can't shift anything.
        short = documents[row.index(None)]
        for extra, surplus in chain([(number, row)], rows):
            for document, versions in zip(documents, surplus, strict=True):
                if versions and versions[0].strip():
                    raise UserError(
                        f"{document.name}, line {extra}: has no partner, as {short.name} ends "
                        f"after line {number - 1}; aligned files need equal line counts"
                    )
