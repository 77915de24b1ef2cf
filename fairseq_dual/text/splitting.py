"""Cutting a line that is too long to translate whole."""

from itertools import pairwise

import regex

from fairseq_dual.text.escaping import SPACE

# A full stop ends a sentence only before a space; full-width and Mongolian marks need none.
_SENTENCE_END = regex.compile(rf"\p{{STerm}}\p{{P}}* {SPACE}|[。！？᠃]\p{{P}}* ")
_CLAUSE_END = regex.compile(rf"\p{{Term}} {SPACE}|[，；、᠂] ")
_WORD_END = regex.compile(rf" {SPACE}")
_CHARACTER_END = regex.compile(r" (?!<0x[89AB])")  # not before a UTF-8 continuation byte


def split_long(symbols: list[str], limit: int) -> list[list[str]]:
    """Parts of at most `limit` symbols: the whole line, or else its sentences, cut if need be."""
    if len(symbols) <= limit:
        return [symbols] if symbols else []
    parts, start = [], 0
    for end in [*_boundaries(_SENTENCE_END, symbols), len(symbols)]:
        while end - start > limit:
            window = symbols[start : start + limit + 1]
            cuts = (_boundaries(kind, window) for kind in (_CLAUSE_END, _WORD_END, _CHARACTER_END))
            length = next((found[-1] for found in cuts if found), limit)
            parts.append(symbols[start : start + length])
            start += length
        parts.append(symbols[start:end])
        start = end
    return parts


def _boundaries(kind: regex.Pattern[str], symbols: list[str]) -> list[int]:
    return [n for n, pair in enumerate(pairwise(symbols), 1) if kind.search(" ".join(pair))]
