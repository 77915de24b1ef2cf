"""Terms that must be translated one way: reading them, and finding them in a sentence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import regex

from fairseq_dual.errors import UserError, require
from fairseq_dual.inference.steps.lexicon import Lexicon
from fairseq_dual.text.forms import Form
from fairseq_dual.text.identification import other_script
from fairseq_dual.text.languages import language
from fairseq_dual.text.lines import read_lines
from fairseq_dual.text.masking import MARKERS, Found, Kind, Span
from fairseq_dual.text.scripts import WORD_EDGE, count_scripts
from fairseq_dual.text.tables import split_cells
from fairseq_dual.text.words import has_han, split_words

_START, _END = regex.compile(rf"(?V1){WORD_EDGE}\S"), regex.compile(f"(?V1){WORD_EDGE}")
_LEAST_STEM = 3  # letters, or short terms would be found in unrelated words


class Glossary:
    """Terms match in any capitals, the longest first, and with a suffix if the language has any."""

    def __init__(self, terms: Mapping[str, str], lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        if _is_swapped(terms.items(), lexicon.form):
            terms = {target: term for term, target in terms.items()}
        self.terms = {_key(lexicon.respell(term)): _tidy(target) for term, target in terms.items()}
        require(all(self.terms) and all(self.terms.values()), "a glossary's terms can't be empty")
        require(set(MARKERS).isdisjoint("".join(self.terms)), f"a term can't hold any of {MARKERS}")
        about = lexicon.form.about
        stems = {regex.sub(about.dropped_vowel, "", term): x for term, x in self.terms.items()}
        self._stems = {x: y for x, y in (stems | self.terms).items() if len(x) >= _LEAST_STEM}
        lengths = defaultdict(set)
        for term in self.terms | self._stems:
            lengths[term[0]].add(len(term))
        self._lengths = {first: sorted(own, reverse=True) for first, own in lengths.items()}
        self._suffix = regex.compile(rf"(?V1)(?=\p{{L}})(?:{about.suffixes}){WORD_EDGE}")

    def find(self, text: str) -> Iterator[Found]:
        folded, end = _fold(text), 0
        words = split_words(text) if has_han(text) else [text]
        word_at = [(n, word) for n, word in enumerate(words) for _ in word]
        for start in (match.start() for match in _START.finditer(text)):
            terms = self._terms_at(folded, start) if start >= end else ()
            if term := next((x for x in terms if not self._is_chance(x, start, word_at)), None):
                end = start + len(term)
                target = self.terms.get(term) or self._stems[term]
                yield start, end, Span(Kind.NAME, text[start:end], target, familiar=True)

    def _terms_at(self, text: str, start: int) -> Iterator[str]:
        for length in self._lengths.get(text[start], ()):
            term, end = text[start : start + length], start + length
            if (term in self.terms and _END.match(text, end)) or (
                term in self._stems and self._suffix.match(text, end)
            ):
                yield term

    def _is_chance(self, term: str, start: int, word_at: list[tuple[int, str]]) -> bool:
        """Whether it spans words and cuts a common one, as 和服 does in 产品 和 服务."""
        end = start + len(term)
        cut = [
            word_at[x][1] for x in (start, end) if x and word_at[x - 1 : x] == word_at[x : x + 1]
        ]
        return word_at[start] != word_at[end - 1] and any(map(self.lexicon.knows, cut))


def read_glossary(path: Path, source: Form, target: Form) -> dict[str, str]:
    """Two columns, parted by a tab, a comma or a semicolon, and in either order if that shows."""
    rows = _rows(path)
    require(rows, f"{path} is empty")
    head = [language(cell).code for cell in next(iter(rows.values()))]
    if sorted(head) == sorted([source.language, target.language]) and "und" not in head:
        del rows[min(rows)]
        is_swapped = head[0] != source.language
    else:
        is_swapped = _is_swapped(rows.values(), source)
    entries: dict[str, tuple[int, str]] = {}
    for number, cells in rows.items():
        term, translation = cells[::-1] if is_swapped else cells
        earlier, other = entries.setdefault(_key(term), (number, translation))
        require(
            other == translation,
            f"{path}, line {number}: {term!r} is {translation!r} here, but {other!r} in line "
            f"{earlier}; keep one",
        )
    if script := other_script(" ".join(entries), source.scripts):
        raise UserError(f"{path}: its terms are in {script}, which the model does not read")
    return {term: translation for term, (_, translation) in entries.items()}


def _is_swapped(rows: Iterable[Sequence[str]], source: Form) -> bool:
    """Whether it is the second column that is in the source's script."""
    columns = (count_scripts("".join(column)) for column in zip(*rows, strict=True))
    first, second = (sum(own[x] for x in source.scripts) / max(1, own.total()) for own in columns)
    return second - first > 0.5


def _rows(path: Path) -> dict[int, list[str]]:
    """By line number."""
    lines = {n: line for n, line in enumerate(read_lines(path), 1) if line.strip(" \t,;")}
    delimiter = max("\t,;", key=lambda mark: sum(mark in line for line in lines.values()))
    rows: dict[int, list[str]] = {}
    for number, line in lines.items():
        cells = [cell for cell in map(_tidy, split_cells(line, delimiter)) if cell]
        is_title = len(cells) == 1 and not rows and number < max(lines)
        require(
            len(cells) == 2 or is_title,
            f"{path}, line {number}: has {len(cells)} column(s); give a term and its translation",
        )
        if not is_title:
            rows[number] = cells
    return rows


def _key(term: str) -> str:
    return _fold(_tidy(term))


def _tidy(text: str) -> str:
    return regex.sub(r"[^\S\u202f]+", " ", text).strip()


def _fold(text: str) -> str:
    """In lower case, with every character in its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")
