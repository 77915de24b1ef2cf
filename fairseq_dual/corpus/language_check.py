"""Whether a row's sides are in their languages. The corpus's opening shows what those look like."""

import math
from collections import Counter

import regex

from fairseq_dual.text.forms import Form
from fairseq_dual.text.identification import other_language, other_script
from fairseq_dual.text.scripts import letters_of

_COMMON = 4000  # words of each language that are remembered
_LEAST_LEAD = 5.0  # of another language of the corpus, in log-probability
_LEAST_WORDS = 3  # fewer may be a name, which is at home in any language
_WORD = regex.compile(r"\p{L}{3,}")


class LanguageCheck:
    """For one language."""

    def __init__(self, form: Form, opening: list[str], rivals: list[str]) -> None:
        """`rivals` are lines of the corpus's other languages that share a script with this one."""
        self.form = form
        own = letters_of(form.scripts) if form.scripts else r"\p{L}"
        self._own = regex.compile(own)
        self._other = regex.compile(rf"(?V1)[\p{{L}}--{own}--\p{{Latin}}]")
        ours, theirs = (Counter(" ".join(x).lower().split()) for x in (opening, rivals))
        self._common = {word for word, count in ours.most_common(_COMMON) if count > 2}
        scale = ours.total() / max(1, theirs.total())
        self._leads = {
            word: math.log((scale * theirs[word] + 1) / (ours[word] + 1))
            for word, count in (ours + theirs).most_common(2 * _COMMON * bool(rivals))
            if count > 2
        }

    def is_foreign(self, line: str, partner: str | None = None) -> bool:
        """`partner` is the other side of a pair, from which names may be copied."""
        has_own = self._own.search(line)
        if (not has_own or self._other.search(line)) and other_script(line, self.form.scripts):
            return True
        if not has_own:
            words = _WORD.findall(line.lower())
            return partner is not None and not all(map(partner.lower().__contains__, words))
        words = line.lower().split()
        if self._leads and sum(self._leads.get(word, 0) for word in words) > _LEAST_LEAD:
            return True
        # The identifier is slow, so it sees only lines that have few of the usual words.
        distinct = set(words)
        return (
            len(distinct) > _LEAST_WORDS
            and 4 * len(self._common & distinct) < len(distinct)
            and bool(other_language(line, self.form.about))
        )


def language_checks(
    forms: dict[str, Form], openings: dict[str, list[str]]
) -> dict[str, LanguageCheck]:
    def rivals(lang: str) -> list[str]:
        alike = [x for x in forms if x != lang and set(forms[x].scripts) & set(forms[lang].scripts)]
        return [line for other in alike for line in openings[other]]

    return {x: LanguageCheck(form, openings[x], rivals(x)) for x, form in forms.items()}


def is_copy(first: str, second: str) -> bool:
    return first.strip() == second.strip() and len(_WORD.findall(first)) >= _LEAST_WORDS
