"""What a user asked `train` for."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairseq_dual.corpus.files import find_side, find_table
from fairseq_dual.folders import digest_of


@dataclass(frozen=True)
class Request:
    langs: tuple[str, ...]  # -s and -t, or the styles
    corpus: dict[str, list[str]]  # each part's prefixes, as absolute paths
    encoding: str | None = None
    minutes: float | None = None
    preset: dict[str, str] | None = None
    start: Path | None = None  # a model folder
    arch: str = "transformer"
    rounds: int | None = None
    tokenize: str | None = None
    experiment: str | None = None
    seeds: int = 1
    full: str | None = None  # more pairs, for the ablation's ceiling
    style_systems: tuple[str, ...] = ()

    def identity(self) -> dict[str, Any]:
        """What a run's finished steps depend on. Files count by content, wherever they lie."""
        may_change = ("tokenize", "seeds", "full", "style_systems")
        fixed = {name: x for name, x in asdict(self).items() if name not in may_change}
        return fixed | {
            "langs": list(self.langs),
            "corpus": {part: self.digest(prefixes) for part, prefixes in self.corpus.items()},
            "start": self.start and digest_of(sorted(self.start.glob("*.pt"))),
        }

    def digest(self, prefixes: list[str]) -> str:
        named = ([find_table(x), *(find_side(x, lang) for lang in self.langs)] for x in prefixes)
        return digest_of(path for paths in named for path in paths if path)
