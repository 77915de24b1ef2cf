"""Making sure that translations and references can be compared."""

import logging
import unicodedata
from collections import Counter

import regex

from fairseq_dual.errors import require
from fairseq_dual.text.forms import usual_suffix_mark, with_suffix_mark
from fairseq_dual.text.identification import other_language, other_script
from fairseq_dual.text.languages import Language
from fairseq_dual.text.scripts import main_scripts
from fairseq_dual.text.tables import split_cells

logger = logging.getLogger(__name__)

_SAMPLE = 500  # lines
_DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons"}
_SURE = 10  # so many lines of prose never have the same number of commas
_SELECTOR = regex.compile("[\u180b-\u180d\u180f]")


def refuse_table(name: str, lines: list[str]) -> None:
    sample = [line.replace("\r", " ") for line in lines[:_SAMPLE] if line.strip()]
    require(
        not (sample and all(line.startswith('{"') for line in sample)),
        f"{name}, line 1: is JSON; give a file with only the sentences",
    )
    for delimiter, marks in _DELIMITERS.items():
        require(
            not _is_table(sample, delimiter),
            f"{name}, line 1: is a table, with {marks} between its columns; "
            "give a file with only the sentences",
        )


def refuse_other_language(name: str, lines: list[str], about: Language) -> None:
    text = " ".join(lines[:_SAMPLE])
    found = other_script(text, about.scripts) or other_language(text, about)
    require(
        not found,
        f"{name}, line 1: looks like {found}, not {about.name}; check the file and -l, "
        "or choose the tokenizer with --tokenize",
    )


def composed(lines: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", line) for line in lines]


def spelt_alike(name: str, lines: list[str], references: list[str]) -> list[str]:
    """Composed, and with Traditional Mongolian's invisible marks as the references have them."""
    lines = composed(lines)
    ours, theirs = "\n".join(lines), "\n".join(references)
    if "Mongolian" not in main_scripts(theirs):
        return lines
    fewer, more = sorted(len(_SELECTOR.findall(text)) for text in (ours, theirs))
    if 10 * fewer < more:
        logger.warning(
            f"{name}: either it or the reference lacks variation selectors (U+180B to U+180F), "
            "so words that look alike may not match"
        )
    mark = usual_suffix_mark({theirs: 1})
    respelt = [with_suffix_mark(line, mark) for line in lines]
    if respelt == lines or usual_suffix_mark({ours: 1}) == mark:
        return lines
    logger.warning(f"{name}: scored with {mark} before suffixes, as the reference has")
    return respelt


def _is_table(lines: list[str], delimiter: str) -> bool:
    rows = [split_cells(x.strip(" "), delimiter) for x in lines]
    if delimiter == "\t":
        # Tabs that only indent or trail a sentence make no columns.
        rows = [row if sum(map(bool, row)) > 1 else [] for row in rows]
    else:
        rows = [list(filter(str.strip, row)) for row in rows]
        # In prose, a space follows the mark.
        rows = [row if all(cell[0] != " " for cell in row[1:]) else [] for row in rows]
    width, count = next(iter(Counter(map(len, rows)).most_common()), (0, 0))
    if width < 2 or count < max(2, 0.9 * len(rows)):
        return False
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    scripts = {main_scripts("".join(column))[:1] for column in columns}
    return delimiter == "\t" or count >= _SURE or len(scripts) > 1
