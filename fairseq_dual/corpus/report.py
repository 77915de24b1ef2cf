"""The short account of a corpus that `prepare` prints."""

from collections import Counter
from dataclasses import dataclass, field

import regex

from fairseq_dual.corpus.cleaning import SWAPPED, Reason

_ODDITIES = ("respelt", "private-use", "mixed-script")
_PRIVATE_USE = regex.compile(r"\p{Co}")
# Inside one word: typically a Latin look-alike typed for a missing letter.
_NOT_LATIN = r"[[\p{Cyrillic}\p{Mongolian}]&&\p{L}]"
_MIXED_SCRIPTS = regex.compile(rf"(?V1)\p{{Latin}}(?:{_NOT_LATIN}|(?<={_NOT_LATIN}.))")


def count_oddities(line: str, respelt: str, counts: Counter[str]) -> None:
    counts["respelt"] += respelt != line
    counts["private-use"] += bool(_PRIVATE_USE.search(line))
    counts["mixed-script"] += bool(_MIXED_SCRIPTS.search(line))


@dataclass
class Report:
    # By part ("train", "mono.mn"): rows "kept", and dropped for each reason.
    rows: dict[str, Counter[str]] = field(default_factory=dict)
    # By part and language: "symbols", "unknown" ones, and lines with oddities.
    text: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)
    vocabularies: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        columns = ["kept", *(reason.value for reason in Reason), SWAPPED]
        rows = [[part, *(f"{n[column]:,}" for column in columns)] for part, n in self.rows.items()]
        text = [
            [
                part if part.endswith(f".{lang}") else f"{part}.{lang}",
                f"{n['symbols']:,}",
                f"{n['unknown'] / max(1, n['symbols']):.2%}",
                *(f"{n[oddity]:,}" for oddity in _ODDITIES),
            ]
            for (part, lang), n in self.text.items()
        ]
        heads = ["symbols", "unknown, so in bytes", *(f"{oddity} lines" for oddity in _ODDITIES)]
        vocabularies = "\n".join(f"{lang}: {about}" for lang, about in self.vocabularies.items())
        tables = _table([["lines", *columns], *rows]), _table([["text", *heads], *text])
        return "\n\n".join([*tables, vocabularies])


def _table(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
