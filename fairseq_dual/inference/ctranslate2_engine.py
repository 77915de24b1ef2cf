"""The engine that runs converted models in CTranslate2, on a CPU, with no torch."""

import ctypes
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

import ctranslate2

from fairseq_dual.cores import batched, started_ahead, usable_cores
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError
from fairseq_dual.folders import ctranslate2_path, language_model_path
from fairseq_dual.inference.engine import Decoding, Engine, Hypothesis, Tokens, end_penalty_share
from fairseq_dual.text.vocabulary import EOS, PAD

_BATCH = 2400  # source tokens times beams; larger batches leave a CPU's cache
_SCORED = 24  # pairs started at once
_LENGTH_STEP = 4  # sources within it share a length limit, and so can share a batch
_LOOP = 4  # under a strong repeat penalty, so many tokens in a row can't come twice


class _Network(NamedTuple):
    run: Any  # a `ctranslate2.Translator` or `Generator`
    positions: int
    opening: Tokens  # what a language model reads before a sentence


class CTranslate2Engine:
    """Its search knows neither of our penalties. So it goes on until twice as many hypotheses
    have ended, and the penalties choose among those.
    """

    name = "ctranslate2"

    def __init__(self, folder: Path, other: Callable[[], Engine]) -> None:
        """`other` gives the engine for the language models that could not be converted."""
        self.folder, self._other = folder, other
        self.loaded: dict[Direction | str, _Network] = {}
        _ENGINES.add(self)

    def search(
        self, direction: Direction, sources: list[Tokens], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        network = self._network(direction)
        batches = list(_batches(sources, decoding))
        started = (
            network.run.translate_batch(
                [_symbols(sources[n]) for n in rows],
                asynchronous=True,
                max_input_length=0,
                beam_size=decoding.beam,
                patience=patience,
                num_hypotheses=patience * decoding.beam,
                max_decoding_length=min(limit, network.positions - 1),
                no_repeat_ngram_size=_LOOP * (decoding.repeat_penalty >= 1),
                suppress_sequences=[[str(PAD)]],
                return_scores=True,
                return_end_token=True,
            )
            for rows, limit, patience in batches
        )
        results = zip((n for rows, *_ in batches for n in rows), _results(started), strict=True)
        found = {n: _ranked(result, sources[n], decoding) for n, result in results}
        return [found[n] for n in range(len(sources))]

    def log_probs(
        self, direction: Direction, sources: list[Tokens], targets: list[Tokens]
    ) -> list[float]:
        # CTranslate2 ends a target by itself.
        return _scores(self._network(direction), sources, [tokens[:-1] for tokens in targets])

    def fluency(self, lang: str, sentences: list[Tokens]) -> list[float]:
        if not ctranslate2_path(self.folder, lang).exists():
            has_other = language_model_path(self.folder, lang).exists()
            return self._other().fluency(lang, sentences) if has_other else [0.0] * len(sentences)
        network = self._network(lang)
        texts = [network.opening + tokens for tokens in sentences]
        return _scores(network, texts, offset=len(network.opening) - 1)

    def _network(self, network: Direction | str) -> _Network:
        return self.loaded.get(network) or self.loaded.setdefault(network, self._load(network))

    def _load(self, network: Direction | str) -> _Network:
        path = ctranslate2_path(self.folder, network)
        kind = ctranslate2.Translator if isinstance(network, Direction) else ctranslate2.Generator
        # A batch for each core: threads that share a batch wait for each other.
        threads = {"inter_threads": usable_cores(), "intra_threads": 1, "max_queued_batches": -1}
        try:
            config = json.loads((path / "config.json").read_bytes())
            run = kind(str(path), **threads)
        except (OSError, RuntimeError, ValueError) as error:
            raise UserError(f"{path} is damaged: copy it again, or give --engine torch") from error
        return _Network(run, config["positions"], config["opening"])


def _after_fork() -> None:
    """A child has none of the networks' threads, so it would hang on using or freeing one."""
    for engine in _ENGINES:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine.loaded))
        engine.loaded = {}


_ENGINES: WeakSet[CTranslate2Engine] = WeakSet()
os.register_at_fork(after_in_child=_after_fork)


def _batches(sources: list[Tokens], decoding: Decoding) -> Iterator[tuple[list[int], int, int]]:
    """Rows, with their length limit and patience. Both follow from a sentence alone, so that its
    neighbours can't change its translation. The longest come first, so that cores end together.
    """
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for n, tokens in enumerate(sources):
        goes_on = decoding.beam > 1 and decoding.end_penalty * end_penalty_share(tokens) > 0
        groups[-(-len(tokens) // _LENGTH_STEP) * _LENGTH_STEP, 1 + goes_on].append(n)
    for (length, patience), rows in sorted(groups.items(), reverse=True):
        limit = int(decoding.max_len_a * length + decoding.max_len_b)
        size = max(1, _BATCH // (decoding.beam * length))
        yield from ((some, limit, patience) for some in batched(rows, size))


def _results(started: Iterable[list[Any]]) -> Iterator[Any]:
    """Only a few batches are started ahead, as Ctrl-C can't take one back."""
    return (x.result() for batch in started_ahead(started, 2 * usable_cores()) for x in batch)


def _symbols(tokens: Tokens) -> list[str]:
    return list(map(str, tokens))


def _scores(network: _Network, *sides: list[Tokens], offset: int = 0) -> list[float]:
    order = sorted(range(len(sides[0])), key=lambda n: [len(side[n]) for side in sides])
    started = (
        network.run.score_batch(
            *([_symbols(side[n][: network.positions - 1]) for n in rows] for side in sides),
            asynchronous=True,
            batch_type="tokens",
            max_batch_size=_BATCH // 4,
            max_input_length=0,
        )
        for rows in batched(order, _SCORED)
    )
    found = dict(zip(order, (sum(x.log_probs[offset:]) for x in _results(started)), strict=True))
    return [found[n] for n in range(len(order))]


def _ranked(result: Any, source: Tokens, decoding: Decoding) -> list[Hypothesis]:
    end_penalty, found = decoding.end_penalty * end_penalty_share(source), []
    for symbols, mean in zip(result.hypotheses, result.scores, strict=True):
        tokens = list(map(int, symbols))
        repeats = len(tokens) - 1 - len(set(pairwise(tokens)))
        total = mean * len(tokens) - end_penalty - decoding.repeat_penalty * repeats
        tokens += [EOS] * (tokens[-1] != EOS)  # it was cut at the limit
        found.append(Hypothesis(tokens, total / len(tokens) ** decoding.lenpen))
    return sorted(found, key=lambda x: -x.score)[: decoding.beam]
