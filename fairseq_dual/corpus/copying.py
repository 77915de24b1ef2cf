"""Pairs that teach a model to copy: real ones, with markers for what both sides hold."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, product

from fairseq_dual.text.escaping import SPACE, unescape
from fairseq_dual.text.masking import MARKERS, Kind
from fairseq_dual.text.protection import find_literals, find_verbatim
from fairseq_dual.text.words import split_words

SAMPLE = 40_000  # pairs to choose from
_SHARE = 0.25  # of the sample's size
_MOST_USES = 3  # of one pair
_LEAST_COUNT, _LEAST_DICE = 3, 0.3  # for two words to count as each other's translation
_WORD_KINDS = {Kind.NAME: 6, Kind.TAG: 3, Kind.NUMBER: 1}

Range = tuple[int, int]


@dataclass(frozen=True)
class _Link:
    """What corresponds on the two sides of a pair."""

    kind: Kind
    ranges: tuple[Range, Range]
    around: bool = False  # it stays, between two markers

    def overlaps(self, other: "_Link") -> bool:
        pairs = zip(self.ranges, other.ranges, strict=True)
        return any(a < d and c < b for (a, b), (c, d) in pairs)


class _Side:
    def __init__(self, escaped: str) -> None:
        units = split_words(escaped)
        self.text = escaped.replace(SPACE, " ")
        words = [unit.removeprefix(SPACE) for unit in units]
        ends = accumulate(map(len, units))
        counts = Counter(words)
        # Only what occurs once can be matched with certainty.
        self.words = {
            word: (end - len(word), end)
            for word, end in zip(words, ends, strict=True)
            if counts[word] == 1 and word[:1].isalpha()
        }
        self.spans: dict[tuple[Kind, str], list[Range]] = {}
        rest = list(self.text)
        for find in (find_verbatim, find_literals):
            for start, end, span in find("".join(rest)):
                self.spans.setdefault((span.kind, span.source), []).append((start, end))
                rest[start:end] = "\0" * (end - start)


def copying_pairs(escaped: list[tuple[str, ...]]) -> list[tuple[str, str]]:
    """A third have numbers, a third other protected text, and the rest only translated words.

    Words make up for what the corpus lacks, and teach the place of a glossary's terms.
    """
    rng = random.Random(0)
    pairs = [(_Side(a), _Side(b)) for a, b in escaped if set(MARKERS).isdisjoint(a + b)]
    rng.shuffle(pairs)
    lexicon = _Lexicon(pairs)
    links = [list(_shared_spans(*pair)) for pair in pairs]
    wanted = round(_SHARE * len(pairs))
    rows: list[int] = []
    for kinds in ({Kind.NUMBER}, {Kind.NAME, Kind.TAG}):
        having = [n for n, own in enumerate(links) if any(link.kind in kinds for link in own)]
        rows += (having * _MOST_USES)[: wanted // 3]
    chosen = [(n, rng.choice((0, 0, 1))) for n in rows]
    chosen += [(n, rng.choice((1, 1, 2, 3))) for n in range(len(pairs))]
    made: list[tuple[str, str]] = []
    for n, words in chosen:
        if len(made) < wanted and (own := links[n] + lexicon.links(*pairs[n], words, rng)):
            made.append(_marked(pairs[n], own, rng))
    return made


def _shared_spans(a: _Side, b: _Side) -> Iterator[_Link]:
    for key, ranges in a.spans.items():
        if len(ranges) == len(b.spans.get(key, ())):
            yield from (_Link(key[0], both) for both in zip(ranges, b.spans[key], strict=True))


class _Lexicon:
    """Words that translate each other, by how often they share a pair (Dice's coefficient)."""

    def __init__(self, pairs: list[tuple[_Side, _Side]]) -> None:
        self.counts = [Counter(word for pair in pairs for word in pair[n].words) for n in (0, 1)]
        self.together: Counter[tuple[str, str]] = Counter()
        for a, b in pairs[: SAMPLE // 4]:
            self.together.update(product(a.words, b.words))
        self.scale = len(pairs) / max(1, min(len(pairs), SAMPLE // 4))

    def links(self, a: _Side, b: _Side, count: int, rng: random.Random) -> list[_Link]:
        dice = {both: self._dice(*both) for both in product(a.words, b.words)} if count else {}
        matched: dict[str, str] = {}
        for x, y in sorted(dice, key=dice.__getitem__, reverse=True):
            if dice[x, y] >= _LEAST_DICE and x not in matched and y not in matched.values():
                matched[x] = y
        # Rare words first, mostly: they are nouns more often than common ones are.
        order = sorted(matched, key=lambda x: rng.random() * self.counts[0][x] ** 0.5)[:count]
        kinds = rng.choices(list(_WORD_KINDS), list(_WORD_KINDS.values()), k=len(order))
        return [
            _Link(kind, (a.words[x], b.words[matched[x]]), around=kind is Kind.TAG)
            for x, kind in zip(order, kinds, strict=True)
        ]

    def _dice(self, x: str, y: str) -> float:
        if x == y:  # a name
            return 2.0
        shared = self.together.get((x, y), 0)
        total = self.counts[0][x] + self.counts[1][y]
        return 2 * self.scale * shared / total if shared >= _LEAST_COUNT else 0.0


def _marked(pair: tuple[_Side, _Side], links: list[_Link], rng: random.Random) -> tuple[str, str]:
    """Markers come in any order, so that only copying can get them right."""
    free = {kind: rng.sample(kind.markers, len(kind.markers)) for kind in Kind}
    marked: list[tuple[_Link, list[str]]] = []
    for link in links:
        if len(free[link.kind]) > link.around and not any(link.overlaps(x) for x, _ in marked):
            marked.append((link, [free[link.kind].pop() for _ in range(1 + link.around)]))
    first, second = (_with_markers(side.text, n, marked) for n, side in enumerate(pair))
    return first, second


def _with_markers(text: str, side: int, marked: list[tuple[_Link, list[str]]]) -> str:
    for link, markers in sorted(marked, key=lambda each: each[0].ranges[side], reverse=True):
        start, end = link.ranges[side]
        # A tag clings to the word before it, so that the next one is spelt as it always is.
        before = text[:start].rstrip(" ") if link.kind is Kind.TAG else text[:start]
        kept = text[len(before) : end if link.around else start]
        text = before + markers[0] + kept + "".join(markers[1:]) + text[end:]
    return unescape(text)
