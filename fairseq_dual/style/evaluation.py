"""Scoring whole systems: style accuracy, BLEU against the input and references, and perplexity."""

import math
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from sacrebleu.metrics import BLEU

from fairseq_dual.checkpoints.language_model import LanguageModel
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require
from fairseq_dual.inference.running import Placement, map_batches
from fairseq_dual.style.classifier import StyleClassifier
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.names import directions, spellings
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.lines import read_lines
from fairseq_dual.text.segmenter import Segmenter

Outputs = dict[Direction, list[str]]


@dataclass(frozen=True)
class StyleScores:
    accuracy: float
    self_bleu: float
    reference_bleu: float | None
    mean: float  # geometric: of accuracy and BLEU against the references, or else the input
    perplexity: float | None


class HeldOut:
    """A split's sentences and references, as `prepare` kept them, for every direction."""

    def __init__(self, data: StyleFolder, split: str) -> None:
        self.styles, self.prefix = data.styles, data.path / "text" / split
        paths = {d: Path(f"{self.prefix}.{d.source}") for d in directions(self.styles)}
        require(all(map(Path.is_file, paths.values())), f"{data.path} has no {split} set")
        self.inputs: Outputs = {d: list(read_lines(path)) for d, path in paths.items()}
        self.references = self._read_references()

    def outputs_of(self, system: str) -> Outputs:
        """From the files SYSTEM.neg-pos and so on."""
        outputs = {}
        for direction in self.inputs:
            names = spellings(direction, self.styles, f"from_{direction.source}")
            paths = [Path(f"{system}.{name}") for name in names]
            if not (path := next(filter(Path.is_file, paths), None)):
                raise UserError(f"found no {paths[0]}: give each system as its files' prefix")
            rows = align([Document(path), Document(Path(f"{self.prefix}.{direction.source}"))])
            outputs[direction] = [output for (output, *_), _ in rows]
        return outputs

    def _read_references(self) -> list[list[str | None]]:
        """As sacreBLEU takes them: None where a direction has fewer than another."""
        found = {
            d: sorted(self.prefix.parent.glob(f"{self.prefix.name}.{d}.ref*")) for d in self.inputs
        }
        if any(found.values()):
            for direction, paths in found.items():
                require(paths, f"{self.prefix}.{direction} has no references, but others have")
        return [
            [
                line
                for d, paths in found.items()
                for line in (
                    read_lines(paths[n]) if n < len(paths) else [None] * len(self.inputs[d])
                )
            ]
            for n in range(max(map(len, found.values())))
        ]


class Evaluator:
    def __init__(
        self, data: StyleFolder, test: HeldOut, bleu: BLEU, lm: Path | None, placement: Placement
    ) -> None:
        self.test, self.bleu, self.placement = test, bleu, placement
        self.segmenter = Segmenter(data.path, data.styles[0])
        self.lm = LanguageModel(lm, data, data.styles[0]) if lm else None
        self.classifier = StyleClassifier(data)

    def __call__(self, outputs: Outputs) -> StyleScores:
        """All directions count as one corpus."""
        encoded = {d: list(map(self._encode, lines)) for d, lines in outputs.items()}
        lines, inputs = (list(chain(*text.values())) for text in (outputs, self.test.inputs))
        accuracy = (
            100 * sum(self.classifier.count(x, d.target) for d, x in encoded.items()) / len(lines)
        )
        self_bleu = self.bleu.corpus_score(lines, [inputs]).score
        bleu = None
        if self.test.references:
            bleu = self.bleu.corpus_score(lines, self.test.references).score  # type: ignore[arg-type]
        mean = math.sqrt(accuracy * (self_bleu if bleu is None else bleu))
        perplexity = self._perplexity(list(chain(*encoded.values())))
        return StyleScores(accuracy, self_bleu, bleu, mean, perplexity)

    def _encode(self, line: str) -> list[int]:
        return self.segmenter.tokens(self.segmenter.encode(line))

    def _perplexity(self, sentences: list[list[int]]) -> float | None:
        """For each symbol, a sentence's end included."""
        if (lm := self.lm) is None:
            return None
        cut, (device, dtype) = [x[: lm.max_length] for x in sentences], self.placement
        sums = map_batches(lambda x: lm.log_probs(x, dtype).tolist(), cut, device=device)
        return math.exp(-sum(sums) / sum(map(len, cut)))
