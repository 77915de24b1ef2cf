from argparse import Namespace
from collections import Counter
from itertools import pairwise

import pytest
import tiny
import torch
from fairseq.sequence_generator import SequenceGenerator
from torch.testing import assert_close

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.search.choice import Generator, build_search
from fairseq_dual.search.fast import FastSearch
from fairseq_dual.search.step import _topk
from fairseq_dual.search.types import SearchOptions

STOCK_NAMES = {"beam": "beam_size", "lenpen": "len_penalty", "unkpen": "unk_penalty"}


def assert_same_as_stock(model, sources, **flags):
    sample = tiny.fairseq_sample(sources)
    ours = Generator.build([model], Namespace(**flags), cuda_graphs=True).generate([model], sample)
    options = {STOCK_NAMES.get(name, name): value for name, value in flags.items()}
    options["normalize_scores"] = not options.pop("unnormalized", False)
    stock = SequenceGenerator([model], tiny.dictionary(), **options).generate([model], sample)
    for found, wanted in zip(ours, stock, strict=True):
        assert [h["tokens"].tolist() for h in found] == [h["tokens"].tolist() for h in wanted]
        for key in ("score", "positional_scores"):
            assert_close([h[key] for h in found], [h[key] for h in wanted], atol=2e-4, rtol=1e-4)
    return ours


@pytest.mark.parametrize("name", [*tiny.PLAIN, "lstm", "narrowed lstm"])
def test_every_known_network_gives_the_stock_hypotheses(name):
    sources = sorted(tiny.sentences(12), key=len, reverse=True)  # as fairseq's LSTM needs them
    assert_same_as_stock(tiny.translator(name), sources, beam=4, max_len_b=45)


@pytest.mark.parametrize(
    "flags",
    [
        {"beam": 1},
        {"beam": 5, "lenpen": 0.6},
        {"beam": 3, "unnormalized": True},
        {"beam": 3, "max_len_a": 0.5, "max_len_b": 2},
        {"beam": 2, "min_len": 6, "unkpen": 2.0, "temperature": 0.7},
    ],
)
def test_options_mean_what_they_mean_in_fairseq(flags):
    lengths = set()
    for seed in range(3):
        model, sources = tiny.translator("pre-norm", seed), tiny.sentences(9, seed)
        found = assert_same_as_stock(model, sources, **{"max_len_b": 24} | flags)
        lengths |= {len(h["tokens"]) for hypotheses in found for h in hypotheses}
    assert len(lengths) > 2, "the models should end sentences at different steps"


@pytest.mark.parametrize(
    "flags",
    [
        {"no_repeat_ngram_size": 2},
        {"prefix_size": 1},
        {"print_alignment": "hard"},
        {"diverse_beam_groups": 2},
        {"sampling": True, "sampling_topp": 0.9},
        {"score_reference": True},
        {"retain_dropout": True},
        {"match_source_len": True},
    ],
)
def test_other_options_go_to_the_stock_generator(flags):
    assert Generator.build([tiny.translator("pre-norm")], Namespace(**flags), True) is None


def test_ensembles_and_other_architectures_go_to_the_stock_generator():
    for names in (["pre-norm", "pre-norm"], ["no attention"], ["projected output"]):
        assert Generator.build(list(map(tiny.translator, names)), Namespace(), True) is None


@pytest.mark.parametrize("name", ["pre-norm", "lstm", "no attention"])
@pytest.mark.parametrize("sampling", [False, True])
def test_hypotheses_carry_their_own_log_probability_and_dropout_returns(name, sampling):
    model, sources = tiny.translator(name).train(), tiny.sentences(6)
    search = build_search(model, SearchOptions(beam=3, lenpen=0, sampling=sampling))
    found = search(Sentences.from_list(sources))
    assert all(module.training for module in model.modules())
    model.eval()
    plain = [
        tiny.plain_log_prob(model, sources[n // 3], torch.tensor(tokens))
        for n, tokens in enumerate(found.sentences.tolist())
    ]
    assert_close(found.scores.flatten(), torch.stack(plain), atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["pre-norm", "lstm", "no attention"])
def test_penalties_count_the_end_once_and_each_repeat_of_a_bigram_more(name):
    model, sources = tiny.translator(name), tiny.sentences(6)
    options = SearchOptions(beam=3, lenpen=0, min_len=20, end_penalty=1.5, repeat_penalty=0.01)
    found, repeats = build_search(model, options)(Sentences.from_list(sources)), 0
    for n, tokens in enumerate(found.sentences.tolist()):
        own = sum(count * (count - 1) // 2 for count in Counter(pairwise(tokens)).values())
        plain = tiny.plain_log_prob(model, sources[n // 3], torch.tensor(tokens))
        assert_close(found.scores.flatten()[n], plain - 1.5 - 0.01 * own, atol=2e-4, rtol=1e-5)
        repeats += own
    assert repeats


def test_a_sentence_is_translated_alike_in_any_batch():
    search, sources = FastSearch(tiny.translator("pre-norm"), SearchOptions()), tiny.sentences(8)
    alone = [search(Sentences.from_list([source])).best.tolist()[0] for source in sources]
    assert search(Sentences.from_list(sources)).best.tolist() == alone


@pytest.mark.parametrize("topk", [-1, 3])
def test_samples_follow_the_models_distribution(topk):
    model, source = tiny.translator("pre-norm"), tiny.sentences(1)[0]
    logits = model(source[None], torch.tensor([len(source)]), torch.tensor([[2]]))[0][0, 0]
    logits[[1, 2]] = -torch.inf
    if topk > 0:
        logits[logits < logits.topk(topk).values[-1]] = -torch.inf
    options = SearchOptions(4, max_len_a=0, max_len_b=1, sampling=True, sampling_topk=topk)
    first = FastSearch(model, options)(Sentences.from_list([source] * 1500)).tokens[..., 0]
    assert_close(
        first.flatten().bincount(minlength=24) / 6000, logits.softmax(0), atol=0.02, rtol=0
    )


@pytest.mark.parametrize("name", ["pre-norm", "learned positions", "lstm"])
def test_replayed_steps_match_eager_ones_and_follow_the_weights(name, device):
    model = tiny.translator(name).to(device)
    eager = FastSearch(model, SearchOptions(beam=3, max_len_b=30, cuda_graphs=False))
    replayed = FastSearch(model, SearchOptions(beam=3, max_len_b=30))

    def check(source):
        wanted, found = eager(source.to(device)), replayed(source.to(device))
        assert torch.equal(found.tokens, wanted.tokens)
        assert_close(found.scores, wanted.scores)
        return found.sentences.tolist()

    before = check(tiny.batch(7))
    check(tiny.batch(5, seed=1))
    model.load_state_dict(tiny.translator(name, seed=1).state_dict())
    assert check(tiny.batch(7)) != before
    model.to(torch.float16).to(torch.float32)  # new tensors, elsewhere
    check(tiny.batch(7))


@pytest.mark.parametrize("width", [9, 40, 1001, 4096, 10976])
def test_blockwise_topk_is_topk(width):
    x = torch.randn(20, width, generator=torch.Generator().manual_seed(width))
    x[0, :8] += 9  # all in one block
    assert_close(_topk(x, 8), tuple(x.topk(8)))
