"""The names of styles, and of the files that hold one style's text rewritten in another."""

from itertools import permutations

from fairseq_dual.direction import Direction, are_names
from fairseq_dual.errors import require

Styles = tuple[str, ...]


def parse_styles(text: str | None) -> Styles:
    """Sorted, so that a style's number does not depend on how --styles is written."""
    styles = tuple(sorted((text or "").split(",")))
    require(
        len(styles) > 1 and are_names(styles),
        "--styles takes two or more different names of letters, digits and _, such as neg,pos",
    )
    return styles


def directions(styles: Styles) -> list[Direction]:
    return [Direction(*pair) for pair in permutations(styles, 2)]


def spellings(direction: Direction, styles: Styles, short: str) -> list[str]:
    """Of two styles, the source alone tells the direction, and a file may be named `short`."""
    return [str(direction), short] if len(styles) == 2 else [str(direction)]
