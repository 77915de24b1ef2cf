"""Reading a run: a data folder, and a folder for each system with its log and translations."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.text.lines import read_lines
from fairseq_dual.text.segmenter import segmenter_names

# The recipes' systems, in the order of their table. Other folders follow by name.
DESCRIPTIONS = {
    "baseline": "real pairs alone",
    "supervised": "control: more of the same",
    "fixed-mix": "+ back-translation",
    "annealed": "+ back-translation, annealed",
    "online": "control: annealed, then online back-translation",
    "no-policy": "control: the full system without the policy term",
    "unrefined": "+ back-translation + dual learning",
    "dual": "+ refinement: the full system",
    "reranked": "the full system with --rerank",
    "ceiling": "supervised on the larger corpus",
}
BACK_TRANSLATION = ("fixed-mix", "annealed", "online", "no-policy")

Record = dict[str, float]
_RECORD = re.compile(r"\b(train_inner|train|valid) \| (\{.*\})")


@dataclass(frozen=True)
class System:
    name: str
    folders: list[Path]  # one for each seed

    @property
    def description(self) -> str:
        return DESCRIPTIONS.get(self.name, "")

    @cached_property
    def log(self) -> dict[str, list[Record]]:
        """The first seed's records, by kind. What a resumed run repeated counts once."""
        kinds: dict[str, dict[float, Record]] = {"train_inner": {}, "train": {}, "valid": {}}
        path = self.folders[0] / "train.log"
        # Not `read_lines`: fairseq prints all its options on one line, and a kill cuts the last.
        text = path.read_text("utf-8", errors="replace") if path.exists() else ""
        for kind, line in _RECORD.findall(text):
            try:
                values = json.loads(line).items()
                record = {k.removeprefix(f"{kind}_"): float(x) for k, x in values if x is not None}
            except ValueError:
                continue
            kinds[kind][record["epoch" if kind == "train" else "num_updates"]] = record
        return {kind: [own[key] for key in sorted(own)] for kind, own in kinds.items()}


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        langs = list(segmenter_names(path / "data"))
        require(langs, f"{path} has no folder `data` from `prepare`: give the --out of a recipe")
        self.directions = [Direction(langs[0], langs[1]), Direction(langs[1], langs[0])]
        texts = path / "data/text"
        require((texts / f"test.{langs[0]}").exists(), f"{path}/data was prepared without --test")
        # For each language, the test set and any further references.
        self.texts = {
            lang: [
                list(read_lines(file))
                for file in [texts / f"test.{lang}", *sorted(texts.glob(f"test.{lang}.[0-9]*"))]
            ]
            for lang in self.directions[0]
        }
        found = {folder.name for folder in path.iterdir() if self._is_translated(folder)}
        require(
            found,
            f"no folder in {path} holds test.{self.directions[0]} and test.{self.directions[1]}: "
            "translate the test set both ways first",
        )
        names = [name for name in DESCRIPTIONS if name in found] + sorted(found - set(DESCRIPTIONS))
        seeds = [path, *sorted(path.glob("seed[0-9]*"))]
        self.systems = [
            System(name, [seed / name for seed in seeds if self._is_translated(seed / name)])
            for name in names
        ]

    def _is_translated(self, folder: Path) -> bool:
        return all((folder / f"test.{direction}").is_file() for direction in self.directions)

    def translations(self, system: System, direction: Direction) -> list[list[str]]:
        """Each seed's."""
        outputs, wanted = [], len(self.texts[direction.source][0])
        for path in (folder / f"test.{direction}" for folder in system.folders):
            outputs.append(list(read_lines(path)))
            require(
                len(outputs[-1]) == wanted,
                f"{path} has {len(outputs[-1])} lines and the test set {wanted}: translate again",
            )
        return outputs
