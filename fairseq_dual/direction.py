"""A translation direction: the key for translators, datasets and logs."""

from typing import NamedTuple


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

    @property
    def reverse(self) -> "Direction":
        return Direction(self.target, self.source)
