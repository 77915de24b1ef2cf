import random
from collections import Counter

import numpy as np
import pytest
import tiny
import torch
from fairseq.data import Dictionary, ListDataset

from fairseq_dual.data.streams import Stream, ZippedStreams, as_pair_dataset
from fairseq_dual.translation.augmentation import AugmentedPairs, BpeDropout

SYMBOLS = ["▁", "a", "b", "c", "ab", "bc", "abc", "▁abc", "xyz"]


@pytest.fixture
def symbols():
    dictionary = Dictionary()
    for symbol in SYMBOLS:
        dictionary.add_symbol(symbol)
    return dictionary


def spelt(symbols, tokens):
    return [symbols[token] for token in tokens]


def test_merges_fail_at_their_rate(symbols):
    dropout, rng = BpeDropout(symbols, 0.1), random.Random(0)
    splits = (dropout.split([symbols.index("abc")], rng) for _ in range(20_000))
    found = Counter(" ".join(spelt(symbols, x)) for x in splits)
    # Two merges hold with a chance of 0.81. If not, the one that is left holds at 0.9.
    wanted = {"abc": 0.81, "a bc": 0.0855, "ab c": 0.0855, "a b c": 0.019}
    assert {x: n / 20_000 for x, n in found.items()} == pytest.approx(wanted, abs=0.007)


def test_a_symbol_with_no_known_halves_stays_whole(symbols):
    found = BpeDropout(symbols, 1).split(
        [symbols.index(x) for x in ("xyz", "ab")], random.Random(0)
    )
    assert spelt(symbols, found) == ["xyz", "a", "b"]


def epoch_of(sides, symbols, joined_share, bpe_dropout, max_length, epoch=1):
    datasets = (ListDataset(x, np.array(list(map(len, x)))) for x in sides)
    pairs = Stream("pairs", as_pair_dataset(*datasets, (symbols, symbols)), max_length)
    augmented = AugmentedPairs(pairs, joined_share, bpe_dropout, max_length)
    rows = ZippedStreams({"pairs": augmented}, seed=1)
    rows.set_epoch(epoch)
    examples = [rows[n]["pairs"] for n in range(len(rows))]
    return [(x["source"].tolist(), x["target"].tolist()) for x in examples], rows.costs


@pytest.mark.parametrize("max_length", [9, 99])
def test_joined_pairs_stay_aligned_and_within_their_batch(max_length):
    sources = tiny.sentences(1000)
    targets = [torch.cat([x[:-1] + 20, x[-1:]]) for x in sources]
    found, costs = epoch_of((sources, targets), tiny.dictionary(40), 0.25, 0, max_length)
    for (source, target), cost in zip(found, costs, strict=True):
        assert target == [token + 20 for token in source[:-1]] + [2]
        assert len(source) == cost <= max_length
    growth = sum(len(x) - 1 for x, _ in found) / sum(len(x) - 1 for x in sources)
    assert 1.2 < growth < 1.3 if max_length == 99 else 1 < growth < 1.15


def test_splits_spell_the_same_and_are_seeded_by_the_epoch(symbols):
    side = [torch.tensor([symbols.index("▁abc")] * 3 + [2])] * 50
    first, again, second = (epoch_of((side, side), symbols, 0, 0.3, 8, n)[0] for n in (1, 1, 2))
    assert first == again != second
    sentences = [x for pair in first for x in pair]
    assert {"".join(spelt(symbols, x)) for x in sentences} == {"▁abc▁abc▁abc</s>"}
    assert max(map(len, sentences)) == 8
