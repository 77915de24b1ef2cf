"""Reading a run: a data folder, and a folder for each system with its log and translations."""

import filecmp
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from statistics import fmean

from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.folders import read_manifest, tested_splits, translator_path
from fairseq_dual.report.logs import Log, joined, read_log
from fairseq_dual.text.lines import read_lines
from fairseq_dual.text.segmenter import segmenter_names

# `train`'s systems, in the order of their table. Other folders follow by name.
DESCRIPTIONS = {
    "start": "the model of --from, untouched",
    "baseline": "real pairs alone",
    "supervised": "control: more of the same",
    "filtered": "more, without the pairs that seem misaligned",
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


@dataclass(frozen=True)
class System:
    name: str
    folders: list[Path]  # one for each seed

    @property
    def description(self) -> str:
        return DESCRIPTIONS.get(self.name, "")

    @cached_property
    def log(self) -> Log:
        """The first seed's, with any earlier rounds before it."""
        folder = self.folders[0]
        rounds = takewhile(Path.is_dir, (Path(f"{folder}.round{n}") for n in count(1)))
        return joined([read_log(x / "train.log") for x in (*rounds, folder)])


def exported_bleu(model: Path) -> float | None:
    """On valid, as `translate` takes it on a CPU: the mean of the directions."""
    manifest = read_manifest(model)
    records = manifest.get("ctranslate2", manifest.get("directions", {})).values()
    scores = [x["valid_bleu"][0] for x in records if x.get("valid_bleu")]
    return fmean(scores) if scores else None


def runs_in(path: Path) -> list["Run"]:
    """One for each test set that has been translated, or else for valid."""
    langs = list(segmenter_names(path / "data"))
    require(langs, f"{path} has no folder `data` from `prepare`: give the --out of `train`")
    direction = Direction(langs[0], langs[1])
    runs = [Run(path, direction, split) for split in tested_splits(path / "data", langs[0])]
    split = runs[0].split
    require(
        any(run.systems for run in runs),
        f"no folder in {path} holds {split}.{direction} and {split}.{direction.reverse}: "
        f"translate the {split} set both ways first",
    )
    return [run for run in runs if run.systems]


class Run:
    """As one test set sees it."""

    def __init__(self, path: Path, direction: Direction, split: str) -> None:
        self.path, self.split, self.directions = path, split, [direction, direction.reverse]
        texts = path / "data/text"
        # For each language, the test set and any further references.
        self.texts = {
            lang: [
                list(read_lines(file))
                for file in [
                    texts / f"{split}.{lang}",
                    *sorted(texts.glob(f"{split}.{lang}.[0-9]*")),
                ]
            ]
            for lang in self.directions[0]
        }
        found = {folder.name for folder in path.iterdir() if self._is_translated(folder)}
        names = [name for name in DESCRIPTIONS if name in found] + sorted(found - set(DESCRIPTIONS))
        seeds = [path, *sorted(path.glob("seed[0-9]*"))]
        self.systems = [
            System(name, [seed / name for seed in seeds if self._is_translated(seed / name)])
            for name in names
        ]

    @cached_property
    def chosen(self) -> str | None:
        """The first system whose model is the run's own."""
        ours, *theirs = (
            translator_path(x / "model", self.directions[0])
            for x in (self.path, *(system.folders[0] for system in self.systems))
        )
        same = (x for x in theirs if ours.exists() and x.exists() and filecmp.cmp(ours, x, False))
        return next((x.parents[1].name for x in same), None)

    def _is_translated(self, folder: Path) -> bool:
        return all(
            (folder / f"{self.split}.{direction}").is_file() for direction in self.directions
        )

    def translations(self, system: System, direction: Direction) -> list[list[str]]:
        """Each seed's."""
        outputs, wanted = [], len(self.texts[direction.source][0])
        for path in (folder / f"{self.split}.{direction}" for folder in system.folders):
            outputs.append(list(read_lines(path)))
            require(
                len(outputs[-1]) == wanted,
                f"{path} has {len(outputs[-1])} lines and the test set {wanted}: translate again",
            )
        return outputs
