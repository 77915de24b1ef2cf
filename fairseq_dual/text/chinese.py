"""jieba, with only as much of its dictionary as the text needs: all of it takes a second."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from operator import itemgetter
from threading import Lock
from typing import Any

_TOTAL = 60_101_967  # of the counts in the dictionary of the pinned release
_LOADING = Lock()
_LOADED: set[str] = set()  # the characters whose words are in the dictionary
_first_character = itemgetter(slice(3))  # in UTF-8, for the Han that jieba cuts


def cut_chinese(text: str) -> Iterator[str]:
    if not _LOADED.issuperset(text):
        with _LOADING:
            for character in set(text) - _LOADED:
                _load_words_from(character)
                _LOADED.add(character)
    return _jieba()[0].cut(text)


def _load_words_from(character: str) -> None:
    (tokenizer, entries), start = _jieba(), _first_character(character.encode())
    first, last = (
        find(entries, start, key=_first_character) for find in (bisect_left, bisect_right)
    )
    tokenizer.FREQ |= tokenizer.gen_pfdict(BytesIO(b"\n".join(entries[first:last])))[0]


@cache
def _jieba() -> tuple[Any, list[bytes]]:
    import jieba

    # Not through `initialize`, which trusts a cache that any user of the machine can write.
    tokenizer = jieba.Tokenizer()
    tokenizer.total, tokenizer.initialized = _TOTAL, True
    with tokenizer.get_dict_file() as file:
        return tokenizer, sorted(file.read().splitlines(), key=_first_character)
