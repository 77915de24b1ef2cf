"""The last guard against a translation that repeats itself."""

import regex

# Three times in a row. Words of other scripts may have one letter thrice.
_LOOP = regex.compile(r"(?P<unit>\p{Han}|\p{L}.{1,40}?)(?: ?(?P=unit)){2,}+")


def without_loops(translation: str, source: str) -> tuple[str, int]:
    """With each loop said once, and how many there were. A source may repeat itself, though."""
    mended, loops = _LOOP.subn(r"\g<unit>", translation)
    return (translation, 0) if loops and _LOOP.search(source) else (mended, loops)
