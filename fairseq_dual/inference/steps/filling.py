"""Writing a sentence's protected spans into its translation, with the right spaces and capitals."""

from collections.abc import Iterable
from itertools import accumulate, chain

import regex

from fairseq_dual.inference.steps.lexicon import Case
from fairseq_dual.inference.steps.reading import Sentence
from fairseq_dual.text.forms import Form
from fairseq_dual.text.masking import Kind
from fairseq_dual.text.scripts import UNSPACED, letters_of, would_join
from fairseq_dual.text.words import has_han, split_words

Range = tuple[int, int]

# These mean nothing but by their order.
_ORDERED = regex.compile(r"\{\}|%[^(\d]|%\d+[a-z]|[<\[\]*~_]")
_WIDE_GAP = regex.compile(rf"(?V1){letters_of(UNSPACED)} {letters_of(UNSPACED)}")
_WORD = regex.compile(r"(?V1)\p{Han}+|\s*[[\S\u202f]--\p{Han}]+|\s+")
_UP_TO_END_MARKS = regex.compile(r"(?s).*\P{Term}")
_SPACES = regex.compile("  +")
_CASELESS = regex.compile(r"\p{Lo}")


def overlaps(place: Range, others: Iterable[Range]) -> bool:
    return any(place[0] < end and start < place[1] for start, end in others)


def gap_for(sentence: Sentence, n: int, output: str, taken: list[Range]) -> Range:
    """The gap between words that lies as far into the output as span n did in the source."""
    text, slot = sentence.body.text, sentence.body.slots[n]
    before, after = (sum(map(str.isalpha, part)) for part in (text[:slot], text[slot:]))
    words = chain.from_iterable(
        split_words(x) if has_han(x) else [x] for x in _WORD.findall(output)
    )
    last = match.end() if (match := _UP_TO_END_MARKS.match(output)) else 0
    gaps = {min(x, last) for x in (0, *accumulate(map(len, words)))}
    free = [x for x in sorted(gaps) if not overlaps((x, x), taken)]
    gap = min(free, key=lambda x: abs(x - last * before / max(1, before + after)))
    return gap, gap


def fill(
    sentence: Sentence, output: str, places: dict[int, Range], unwanted: list[Range], form: Form
) -> str:
    """Span n takes the place `places[n]` in the output, and what is unwanted goes."""
    spans = sentence.body.spans
    ordered = [n for n in sorted(places) if _ORDERED.match(spans[n].source)]
    places = places | dict(zip(ordered, sorted(places[n] for n in ordered), strict=True))
    edits = sorted([*((x, n) for n, x in places.items()), *((x, -1) for x in unwanted)])
    texts, numbers, position = [""], [], 0  # the spans go between the texts
    for (start, end), n in edits:
        texts[-1] += output[position:start]
        if n >= 0:
            texts.append("")
            numbers.append(n)
        position = end
    texts[-1] += output[position:]
    result, *others = (_SPACES.sub(" ", text) for text in _recased(texts, sentence.case))
    for n, text in zip(numbers, others, strict=True):
        if spans[n].kind is Kind.TAG:
            result = _with_tag(result, sentence, n, text, form)
        else:
            result = _joined(_joined(result, spans[n].target), text)
    return result.strip(" ")


def _with_tag(left: str, sentence: Sentence, n: int, right: str, form: Form) -> str:
    """It gets the spaces that it had in the source, if the translation has any there."""
    tag, source, slot = sentence.body.spans[n].target, sentence.body.text, sentence.body.slots[n]
    before, after = (" " * (source[at : at + 1] == " ") for at in (slot - 1, slot + 1))
    if not (left.endswith(" ") or right.startswith(" ")):
        before, after = before if form.space and not right[:1].isalpha() else "", ""
    elif not (before or after):
        before, after = (" ", "") if _opens(sentence, n) else ("", " ")
    return left.rstrip(" ") + before + tag + after + right.lstrip(" ")


def _opens(sentence: Sentence, n: int) -> bool:
    *earlier, tag = (span.source for span in sentence.body.spans[: n + 1])
    if tag[0] in "*~_":
        return earlier.count(tag) % 2 == 0
    return tag[0] in "<[" and tag[1:2] != "/"


def _joined(left: str, right: str) -> str:
    """Words must not run together, and Chinese ones must not stand apart."""
    if would_join(left, right):
        return f"{left} {right}"
    if " " in left[-1:] + right[:1] and _WIDE_GAP.search(left[-2:] + right[:2]):
        return left.rstrip(" ") + right.lstrip(" ")
    return left + right


def _recased(texts: list[str], case: Case) -> list[str]:
    # Latin names keep their own capitals among Chinese characters.
    if case is Case.UPPER and not _CASELESS.search("".join(texts)):
        return [text.upper() for text in texts]
    if case is Case.INITIAL:
        return [texts[0][:1].upper() + texts[0][1:], *texts[1:]]
    return texts
