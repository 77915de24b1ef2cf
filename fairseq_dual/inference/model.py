"""An exported model folder, from raw text to raw text."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import torch

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.folders import read_manifest
from fairseq_dual.inference.export import translator_path
from fairseq_dual.inference.reranking import NBEST, Reranker, RerankWeights
from fairseq_dual.inference.running import map_batches, placement
from fairseq_dual.models.building import build_frozen
from fairseq_dual.models.checkpoints import Checkpoint
from fairseq_dual.models.language_model import LanguageModel, language_model_path
from fairseq_dual.models.transformer import Module
from fairseq_dual.search.choice import build_search
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.text.lines import MAX_LINE
from fairseq_dual.text.segmenter import Segmenter, decode
from fairseq_dual.text.splitting import split_long


class Model:
    def __init__(self, folder: str | PathLike[str], cpu: bool = False, fp16: bool = False) -> None:
        self.folder, self._like = Path(folder), placement(cpu, fp16)
        self._directions = read_manifest(self.folder).get("directions", {})
        require(self._directions, f"{folder} is not a model folder from `fairseq-dual export`")
        langs = tuple(sorted({lang for name in self._directions for lang in name.split("-")}))
        self._data = DataFolder(self.folder, langs)
        self._segmenters = {lang: Segmenter(self.folder, lang) for lang in langs}
        # Loaded on first use, and kept.
        self._translator = lru_cache(maxsize=None)(self._load_translator)
        self._decoder = lru_cache(maxsize=4)(self._build_decoder)

    def translate(
        self,
        lines: Iterable[str],
        source: str,
        target: str,
        beam: int | None = None,
        lenpen: float = 1.0,
        rerank: bool = False,
    ) -> list[str]:
        """One translation for each line, in order. The beam is 4, or 8 to rerank."""
        direction = Direction(source, target)
        if isinstance(lines, str):
            raise TypeError("translate takes a list of strings")
        require(
            str(direction) in self._directions,
            f"{self.folder} translates {' and '.join(self._directions)}, not {direction}",
        )
        require(beam is None or beam > 0, "the beam must be at least 1")
        parts = [self._split(line, number, direction) for number, line in enumerate(lines, 1)]
        max_len_a = self._directions[str(direction)]["max_len_a"]
        options = SearchOptions(beam or (NBEST if rerank else 4), lenpen, max_len_a)
        decoder = self._decoder(direction, options, rerank)
        found = iter(map_batches(decoder, list(chain.from_iterable(parts)), self._like.device))
        symbols = self._data.dictionaries[target].symbols
        return [decode([symbols[i] for i in chain(*islice(found, len(line)))]) for line in parts]

    def _split(self, line: str, number: int, direction: Direction) -> list[torch.Tensor]:
        """A line as sources for the translator: none if it is blank, several if it is long."""
        require(len(line) <= MAX_LINE, f"line {number} is longer than {MAX_LINE:,} characters")
        segmenter = self._segmenters[direction.source]
        symbols = segmenter.encode(segmenter.with_known_blanks(line)) if line.strip() else []
        parts = split_long(symbols, self._directions[str(direction)]["longest_source"] - 1)
        return [torch.tensor(segmenter.tokens(part)) for part in parts]

    def _load_translator(self, direction: Direction) -> Module:
        checkpoint = Checkpoint(translator_path(self.folder, direction))
        source, target = (self._data.dictionaries[lang] for lang in direction)
        return build_frozen(checkpoint, checkpoint.weights, source, target).to(self._like)

    def _build_decoder(
        self, direction: Direction, options: SearchOptions, rerank: bool
    ) -> Callable[[Sentences], list[list[int]]]:
        forward = self._translator(direction)
        if not rerank:
            search = build_search(forward, options)
            return lambda source: search(source).best.tolist()
        path = language_model_path(self.folder, direction.target)
        judge = LanguageModel(path, self._data, direction.target) if path.exists() else None
        reranker = Reranker(forward, self._translator(direction.reverse), judge, options)
        weights = RerankWeights(**self._directions[str(direction)]["rerank"])
        return lambda source: [n.hypotheses[weights.choose(n.features)] for n in reranker(source)]
