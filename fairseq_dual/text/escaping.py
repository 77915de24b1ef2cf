"""A reversible spelling of any line that survives splitting at whitespace.

A space becomes "▁". Every other character that a tool might take for a separator (NNBSP, tabs,
controls and so on) gets a private-use stand-in, which segments like a letter.
"""

import re
import unicodedata

SPACE = "▁"

# Data folders and models depend on this list and its order.
_FRAGILE = [
    *map(chr, [*range(0x20), 0x7F, 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)]),
    *"\u2028\u2029\u202f\u205f\u3000\ufeff\u2585",
    SPACE,
]
_LITERAL = chr(0x10F000)  # precedes a stand-in that was in the text itself
STAND_INS = {char: chr(0x10F001 + index) for index, char in enumerate(_FRAGILE)}

_ESCAPES = STAND_INS | {char: _LITERAL + char for char in [_LITERAL, *STAND_INS.values()]}
_ORIGINALS = {escaped: char for char, escaped in _ESCAPES.items()}
# As a range, since `re` tries characters past U+FFFF one by one.
_TO_ESCAPE = re.compile(f"[{re.escape(''.join(_FRAGILE))}{_LITERAL}-{max(STAND_INS.values())}]")
_TO_RESTORE = re.compile("|".join(sorted(_ORIGINALS, key=len, reverse=True)))
_SPACES = re.compile("  +")


def tidy(line: str) -> str:
    """All that segmenting changes: blanks at the ends, and runs of ASCII spaces."""
    line = line.strip(" \t\r\n")
    return _SPACES.sub(" ", line) if "  " in line else line


def escape(line: str) -> str:
    text = _TO_ESCAPE.sub(lambda match: _ESCAPES[match[0]], tidy(line)).replace(" ", SPACE)
    # A first word is spelt as it would be in mid-line: after a space, unless it is full-width.
    if text and unicodedata.east_asian_width(text[0]) not in "WF":
        return SPACE + text
    return text


def unescape(text: str) -> str:
    line = _TO_RESTORE.sub(lambda match: _ORIGINALS[match[0]], text.replace(SPACE, " "))
    # A model can spell a line feed, which would shift every line after it.
    return tidy(line.replace("\n", " "))
