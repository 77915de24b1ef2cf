"""Choosing a vocabulary, and keeping it as a fairseq dictionary."""

import math
import re
from collections import Counter
from pathlib import Path

from fairseq_dual.text.lines import read_lines
from fairseq_dual.text.subwords import Method

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]  # fairseq's first four indices
PAD, EOS, UNK = 1, 2, 3
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]  # spell what the vocabulary lacks
FILLER = re.compile(r"madeupword\d{4}")  # fairseq's name for symbols that pad a dictionary
MIN_SIZE, MAX_SIZE = 300, 32_000  # the second is for the default size
_CHARACTERS = 0.8  # the share of a dictionary in which they come before longer pieces
_MAX_UNITS = 200_000  # rarer units don't change what is learnt, only its time and memory


def default_size(units: Counter[str], reserved: int, largest: int) -> int:
    """About 3,000 symbols for ten thousand sentences, and 32,000 for a million.

    Chinese may need more, for each of its characters to have one.
    """
    for_characters = math.ceil(len(set("".join(units))) / _CHARACTERS)
    least = max(1_000, for_characters + len(SPECIALS) + len(BYTES) + reserved + 8)
    return min(largest, max(least, round(8 * math.sqrt(units.total()))))


def learn_vocabulary(
    method: Method, units: Counter[str], size: int, reserved: str = ""
) -> tuple[bytes, Counter[str]]:
    """A subword model, and the counts of the symbols that fill a dictionary of at most `size`.

    Each of the `reserved` characters is among them.
    """
    room = size // 8 * 8 - len(SPECIALS) - len(BYTES) - len(reserved)
    symbols: Counter[str] = Counter()
    for unit, count in units.items():
        for char in unit:
            symbols[char] += count
    first = {char for char, _ in symbols.most_common(int(_CHARACTERS * room))}
    frequent = Counter(dict(units.most_common(_MAX_UNITS)))
    model = method.learn(frequent, max(room - len(symbols), room // 5))
    split = method.load(model)
    for unit, count in frequent.items():
        for piece in split(unit):
            # Units never mix letters with punctuation, so no piece looks like "</s>" or "<0x41>".
            if len(piece) > 1 and not FILLER.fullmatch(piece):
                symbols[piece] += count
    kept = set(sorted(symbols, key=lambda x: (x not in first, -symbols[x]))[:room])
    return model, Counter(
        dict.fromkeys(reserved, 1) | {x: n for x, n in symbols.items() if x in kept}
    )


def write_dictionary(path: Path, symbols: Counter[str]) -> None:
    entries = [*symbols.most_common(), *((byte, 0) for byte in BYTES)]
    # GPUs multiply fastest when the size is a multiple of 8.
    entries += [(f"madeupword{n:04d}", 0) for n in range(-(len(SPECIALS) + len(entries)) % 8)]
    path.write_bytes("".join(f"{symbol} {count}\n" for symbol, count in entries).encode())


def read_dictionary(path: Path) -> list[str]:
    """The symbols, in the order of their indices."""
    return SPECIALS + list(read_counts(path))


def read_counts(path: Path) -> dict[str, int]:
    """How often each symbol occurred in the text that it was learnt from."""
    return {symbol: int(count) for symbol, count, *_ in (x.split(" ") for x in read_lines(path))}
