"""A translation direction, the key for translators, datasets and logs; and a loop of them."""

import re
from dataclasses import dataclass
from typing import NamedTuple


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

    @property
    def reverse(self) -> "Direction":
        return Direction(self.target, self.source)


@dataclass(frozen=True)
class Loop:
    """Languages in a ring, with a translator each way between neighbours. A pair is the least."""

    langs: tuple[str, ...]

    @classmethod
    def of(cls, source: str, target: str, via: str | None = None) -> "Loop":
        """From -s, -t and --via."""
        return cls((source, target, *(via.split(",") if via else ())))

    @property
    def legs(self) -> list[Direction]:
        """Each two neighbours once, starting with -s and -t."""
        return _round(self.langs)[: 1 if len(self.langs) == 2 else None]

    @property
    def directions(self) -> list[Direction]:
        return [direction for leg in self.legs for direction in (leg, leg.reverse)]

    def way_back(self, first: Direction) -> list[Direction]:
        """The directions that go on round the ring from `first` to where it began."""
        ring = _round(self.langs if first in _round(self.langs) else self.langs[::-1])
        start = ring.index(first)
        return ring[start + 1 :] + ring[:start]


def are_names(langs: tuple[str, ...]) -> bool:
    """Whether they differ, and can each stand in a file's name and in a direction's."""
    return len(set(langs)) == len(langs) and all(re.fullmatch(r"\w+", lang) for lang in langs)


def _round(langs: tuple[str, ...]) -> list[Direction]:
    return list(map(Direction, langs, langs[1:] + langs[:1]))
