"""Finding misaligned pairs by dual conditional cross-entropy (Junczys-Dowmunt 2018)."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from fairseq_dual.corpus.dropped import DROPPED, as_dropped
from fairseq_dual.corpus.sources import Row
from fairseq_dual.errors import require
from fairseq_dual.inference.translator import Translator
from fairseq_dual.text.columns import Langs

Pair = tuple[str, str]
Scores = NDArray[np.float64]

_BLOCK = 2000  # pairs scored at once
_MISMATCHED = 1000  # pairs that show what a misaligned one scores
_LEAST_PAIRS = 20
_CAUGHT = 0.9  # the share of those that the least score would drop


class Outcome(NamedTuple):
    kept: int
    dropped: int
    least_score: float


def filter_pairs(
    translator: Translator,
    read: Callable[[], Iterator[Row]],
    langs: Langs,
    out: Path,
    least: float | None,
) -> Outcome:
    """Write `out`.LANG twice, each pair's score, and the pairs that were dropped."""

    def pairs() -> Iterator[Pair]:
        return ((source[0], target[0]) for source, target in read())

    paths = [Path(f"{out}.{end}") for end in (*langs, "scores", DROPPED)]
    for path in paths:
        require(not path.exists(), f"{path} already exists: remove it, or choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    stream = iter(tqdm(pairs(), unit=" pairs", disable=None, leave=False))
    blocks = iter(lambda: list(islice(stream, _BLOCK)), [])
    scores = np.concatenate([score_pairs(translator, block) for block in blocks])
    if least is None:
        sample = list(islice(pairs(), 0, None, math.ceil(len(scores) / _MISMATCHED)))
        least = _least_score(translator, sample)
    _write(paths, langs, zip(pairs(), scores, strict=True), least)
    kept = int((scores >= least).sum())
    return Outcome(kept, len(scores) - kept, least)


def score_pairs(translator: Translator, pairs: list[Pair]) -> Scores:
    """From 0 to 1: high where both directions find a pair likely, and about equally so."""
    engine, direction, reader = translator.engine, translator.direction, translator.reader
    sources, targets = (
        [x.segmenter.tokens(x.segmenter.encode(x.form.respell(pair[n]))) for pair in pairs]
        for n, x in enumerate((reader.source, reader.target))
    )
    there, back = (
        -np.array(engine.log_probs(d, read, written)) / list(map(len, written))
        for d, read, written in (
            (direction, sources, targets),
            (direction.reverse, targets, sources),
        )
    )
    has_text = [all(map(str.strip, pair)) for pair in pairs]
    return np.exp(-abs(there - back) - (there + back) / 2) * has_text


def _least_score(translator: Translator, sample: list[Pair]) -> float:
    """Scores depend on the model and the text, so each source is tried with another's target."""
    sample = [pair for pair in sample if all(map(str.strip, pair))]
    require(len(sample) >= _LEAST_PAIRS, f"with under {_LEAST_PAIRS} pairs, give --min-score")
    half = len(sample) // 2
    mismatched = [(source, sample[n - half][1]) for n, (source, _) in enumerate(sample)]
    return float(np.quantile(score_pairs(translator, mismatched), _CAUGHT))


def _write(
    paths: list[Path], langs: Langs, scored: Iterator[tuple[Pair, float]], least: float
) -> None:
    with TemporaryDirectory(prefix=".", dir=paths[0].parent) as scratch:
        drafts = [Path(scratch, path.name) for path in paths]
        with ExitStack() as stack:
            *sides, scores, dropped = (
                stack.enter_context(x.open("w", encoding="utf-8", newline="\n")) for x in drafts
            )
            for number, (pair, score) in enumerate(scored, 1):
                scores.write(f"{score:.4g}\n")
                if score < least:
                    dropped.write(as_dropped(langs, pair, pair=number, score=float(f"{score:.4g}")))
                    continue
                for file, line in zip(sides, pair, strict=True):
                    file.write(f"{line}\n")
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
