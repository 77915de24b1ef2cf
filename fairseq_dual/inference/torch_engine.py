"""The engine that runs a model folder's checkpoints in torch, with our search."""

import math
from collections import defaultdict
from dataclasses import asdict, replace
from functools import cache, lru_cache
from pathlib import Path

from fairseq_dual.checkpoints.building import build_frozen
from fairseq_dual.checkpoints.language_model import LanguageModel
from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.folders import language_model_path, translator_path
from fairseq_dual.inference.engine import Decoding, Hypothesis, Tokens, end_penalty_share
from fairseq_dual.inference.running import Placement, map_batches
from fairseq_dual.models.joint import EncoderDecoder, evaluating
from fairseq_dual.models.scoring import score
from fairseq_dual.search.choice import Search, build_search
from fairseq_dual.search.types import SearchOptions

_PROMPT = 2  # the most tokens that a prompt adds


class TorchEngine:
    name = "torch"

    def __init__(self, folder: Path, langs: tuple[str, ...], placement: Placement) -> None:
        self.folder, self.placement = folder, placement
        self.data = DataFolder(folder, langs)
        # Loaded on first use, and kept.
        self._translator = cache(self._load_translator)
        self._language_model = cache(self._load_language_model)
        self._search = lru_cache(maxsize=6)(self._build_search)

    def search(
        self, direction: Direction, sources: list[Tokens], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        groups: dict[float, list[int]] = defaultdict(list)
        for n, tokens in enumerate(sources):
            groups[decoding.end_penalty * end_penalty_share(tokens)].append(n)
        found: dict[int, list[Hypothesis]] = {}
        for penalty, rows in groups.items():
            own = replace(decoding, end_penalty=penalty)
            lists = self._search_alike(direction, [sources[n] for n in rows], own)
            found.update(zip(rows, lists, strict=True))
        return [found[n] for n in range(len(sources))]

    def _search_alike(
        self, direction: Direction, sources: list[Tokens], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        def work(batch: Sentences) -> list[list[Hypothesis]]:
            found = self._search(direction, decoding)(self._prompt(direction, batch))
            rows = iter(found.sentences.tolist())
            lists = [[Hypothesis(next(rows), x) for x in own] for own in found.scores.tolist()]
            return [own[:1] + [x for x in own[1:] if x.score > -math.inf] for own in lists]

        return map_batches(work, sources, device=self.placement.device, beam=decoding.beam)

    def log_probs(
        self, direction: Direction, sources: list[Tokens], targets: list[Tokens]
    ) -> list[float]:
        model = self._translator(direction)

        def work(source: Sentences, target: Sentences) -> list[float]:
            return score(model, self._prompt(direction, source), target).log_probs.tolist()

        limit = min(model.max_positions()) - _PROMPT
        sides = ([tokens[:limit] for tokens in side] for side in (sources, targets))
        with evaluating():
            return map_batches(work, *sides, device=self.placement.device)

    def fluency(self, lang: str, sentences: list[Tokens]) -> list[float]:
        if (model := self._language_model(lang)) is None:
            return [0.0] * len(sentences)
        with evaluating():
            return map_batches(
                lambda batch: model.log_probs(batch, self.placement.dtype).tolist(),
                [tokens[: model.max_length] for tokens in sentences],
                device=self.placement.device,
            )

    def _prompt(self, direction: Direction, sources: Sentences) -> Sentences:
        """What the encoder reads."""
        return sources

    def _build_search(self, direction: Direction, decoding: Decoding) -> Search:
        return build_search(self._translator(direction), SearchOptions(**asdict(decoding)))

    def _load_translator(self, direction: Direction) -> EncoderDecoder:
        checkpoint = Checkpoint(translator_path(self.folder, direction))
        source, target = (self.data.dictionaries[lang] for lang in direction)
        return build_frozen(checkpoint, source, target).to(*self.placement)

    def _load_language_model(self, lang: str) -> LanguageModel | None:
        path = language_model_path(self.folder, lang)
        return LanguageModel(path, self.data, lang) if path.exists() else None
