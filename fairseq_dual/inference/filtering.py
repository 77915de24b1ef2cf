"""Finding misaligned pairs, by dual conditional cross-entropy (Junczys-Dowmunt 2018).

A model has learnt its own training pairs by heart, bad ones too. So their words are tested as well.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from fairseq_dual.cores import batched
from fairseq_dual.corpus.dropped import DROPPED, as_dropped
from fairseq_dual.corpus.sources import Row
from fairseq_dual.corpus.word_alignment import Pair, Scores, stems, word_evidence
from fairseq_dual.errors import UNALIGNED, require
from fairseq_dual.inference.translator import Translator
from fairseq_dual.text.columns import Langs

_BLOCK = 2000  # pairs that the model scores at once
_LINKS = 3_000_000  # between words, that are aligned at once
_MISMATCHED = 1000  # pairs of a block that show what a misaligned one scores
_CAUGHT = 0.95  # the most of those that a test is set to drop
_DOUBT = 0.003  # the share of pairs that a test may drop with no sign of misaligned ones


def filter_pairs(
    translator: Translator,
    read: Callable[[], Iterator[Row]],
    langs: Langs,
    out: Path,
    min_score: float | None,
) -> tuple[int, int]:
    """Write `out`.LANG twice, the scores and the dropped pairs. Returns how many stay, and go."""

    def pairs() -> Iterator[Pair]:
        return ((source[0], target[0]) for source, target in read())

    paths = [Path(f"{out}.{end}") for end in (*langs, "scores", DROPPED)]
    for path in paths:
        require(not path.exists(), f"{path} already exists: remove it, or choose another --out")
    scores = np.concatenate([score_pairs(translator, x) for x in _blocks(pairs(), _BLOCK)])
    evidence, by_chance = _word_evidence(pairs, len(scores))
    if min_score is None:
        sample = list(islice(pairs(), 0, None, math.ceil(len(scores) / _MISMATCHED)))
        mismatched = score_pairs(translator, _mismatched(sample))
        # A weak model would drop sound pairs, and find next to none that the words miss.
        is_weak = _overlap(scores, mismatched) > _overlap(evidence, by_chance)
        least = -math.inf if is_weak else _least(scores, mismatched)
        least_evidence = _least(evidence, by_chance)
        require(
            max(least, least_evidence) > -math.inf,
            f"{UNALIGNED}: are the files aligned, and enough? "
            "To filter them all the same, give --min-score",
        )
        kept = (scores > 0) & (scores >= least) & (evidence >= least_evidence)
    else:
        kept = scores >= min_score
    _write(paths, langs, zip(pairs(), scores, evidence, kept, strict=True))
    return int(kept.sum()), int((~kept).sum())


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


def _word_evidence(pairs: Callable[[], Iterator[Pair]], count: int) -> tuple[Scores, Scores]:
    """Each pair's, and that of mismatched ones. Each block of the corpus is aligned by itself."""
    links = sum((len(stems(a)) + 1) * (len(stems(b)) + 1) for a, b in pairs())
    blocks = _blocks(pairs(), math.ceil(count / math.ceil(links / _LINKS)))
    found = [np.split(word_evidence(x, _mismatched(x)), [len(x)]) for x in blocks]
    own, mismatched = map(np.concatenate, zip(*found, strict=True))
    return own, mismatched


def _blocks(pairs: Iterator[Pair], size: int) -> Iterator[list[Pair]]:
    return batched(tqdm(pairs, unit=" pairs", disable=None, leave=False), size)


def _mismatched(pairs: list[Pair]) -> list[Pair]:
    rows = range(0, len(pairs), math.ceil(len(pairs) / _MISMATCHED))
    return [(pairs[n][0], pairs[n - len(pairs) // 2][1]) for n in rows]


def _overlap(scores: Scores, mismatched: Scores) -> float:
    """The share of pairs that score no higher than mismatched ones may."""
    return float(np.mean(scores <= np.quantile(mismatched, _CAUGHT)))


def _least(scores: Scores, mismatched: Scores) -> float:
    """Above most mismatched pairs, but dropping at most twice as many as seem misaligned."""
    if _overlap(scores, mismatched) >= 0.5:  # this test can't tell them apart
        return -math.inf
    misaligned = 2 * np.mean(scores < np.median(mismatched))
    most = float(np.quantile(scores, min(1, 2 * misaligned + _DOUBT)))
    return min(float(np.quantile(mismatched, _CAUGHT)), most)


def _write(
    paths: list[Path], langs: Langs, rows: Iterator[tuple[Pair, float, float, bool]]
) -> None:
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=paths[0].parent) as scratch:
        drafts = [Path(scratch, path.name) for path in paths]
        with ExitStack() as stack:
            *sides, scores, dropped = (
                stack.enter_context(x.open("w", encoding="utf-8", newline="\n")) for x in drafts
            )
            for number, (pair, score, evidence, is_kept) in enumerate(rows, 1):
                scores.write(f"{score:.4g}\t{evidence:.2f}\n")
                if not is_kept:
                    dropped.write(as_dropped(langs, pair, pair=number))
                    continue
                for file, line in zip(sides, pair, strict=True):
                    file.write(f"{line}\n")
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
