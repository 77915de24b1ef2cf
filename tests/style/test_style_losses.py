"""Soft decoding, the losses and their schedule, on small random models."""

from argparse import Namespace
from pathlib import Path

import pytest
import tiny
import torch
from omegaconf import OmegaConf

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.search.stock import StockSearch
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.style.criterions.cross_alignment import CrossAlignmentConfig, CrossAlignmentLosses
from fairseq_dual.style.criterions.phrases import PhraseSwap
from fairseq_dual.style.criterions.style_transfer import (
    StyleTransfer,
    StyleTransferConfig,
    drop_words,
)
from fairseq_dual.style.criterions.turns import Transfers
from fairseq_dual.style.models.soft import decode_softly, softmax, straight_through
from fairseq_dual.text.vocabulary import SPECIALS

TEXT, STYLES = tiny.batch(6), torch.tensor([0, 0, 1, 1, 2, 2])
OTHERS = (STYLES + 1) % 3
TASK = Namespace(target_dictionary=tiny.dictionary())


def transformer(discriminator="multi-class", seed=0):
    options = tiny.TRANSFORMER | {"styles": "a,b,c", "discriminator": discriminator}
    model = tiny.build("style_transformer", options, seed)
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(torch.randn_like(weight) * 0.15)
    return model


def autoencoder():
    sizes = {"embed_dim": 8, "content_dim": 8, "style_dim": 4, "filters": 3}
    return tiny.build("cross_alignment", sizes | {"styles": "a,b,c"})


def criterion(**options):
    config = StyleTransferConfig(phrase_swaps=0, **options)
    return StyleTransfer(OmegaConf.structured(config), TASK)


def reached(model, loss):
    """The parts of the model that get a gradient."""
    model.zero_grad()
    loss.sum().backward(retain_graph=True)
    names = [name for name, p in model.named_parameters() if p.grad is not None and p.grad.any()]
    return {".".join(name.split(".")[: 1 + name.startswith("generator")]) for name in names}


@pytest.mark.parametrize("seed", range(3))
def test_soft_decoding_has_the_values_and_gradients_of_a_plain_loop(seed, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from plain_soft import decode_plainly

    model, source = transformer(seed=seed), tiny.batch(5, seed)
    soft = decode_softly(model.generator, source, 7, 1000, softmax)
    plain = decode_plainly(model.generator, source, 7)
    ours = torch.zeros_like(plain).scatter(2, soft.symbols, soft.weights)
    assert plain.size(1) > 3
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-3)
    probe = torch.randn_like(plain)
    found, wanted = (tiny.gradients(model, (x * probe).sum()) for x in (ours, plain))
    assert (found - wanted).norm() < 1e-3 * wanted.norm()


def test_straight_through_writes_what_greedy_search_does_and_is_read_as_that_text():
    model = transformer()
    soft = decode_softly(model.generator, TEXT, 9, 4, straight_through)
    options = SearchOptions(beam=1, min_len=0, max_len_a=0, max_len_b=9)
    greedy = StockSearch(model.generator, options)(TEXT).best.tolist()
    assert soft.tolist() == [row[:9] for row in greedy]
    for judge in (model.discriminator, transformer("conditional").discriminator):
        hard = Sentences(soft.tokens)
        torch.testing.assert_close(judge.accepts(soft, STYLES), judge.accepts(hard, STYLES))


@pytest.mark.parametrize("mixtures", [False, True])
@pytest.mark.parametrize("discriminator", ["multi-class", "conditional"])
def test_each_loss_reaches_only_its_own_member(discriminator, mixtures):
    model = transformer(discriminator)
    losses = criterion(pretrain_updates=1, discriminator_steps=1, no_straight_through=mixtures)
    generator = {"generator.encoder", "generator.decoder"}
    wanted = [
        {"self": generator},
        {"discriminator": {"discriminator"}},
        {"self": generator, "cycle": generator, "style": generator},
    ]
    for update, parts in enumerate(wanted):
        found = losses(model, TEXT, STYLES, update)
        assert {name: reached(model, x) for name, (_, x) in found.items()} == parts


def test_the_cycle_loss_reaches_the_first_leg_of_the_round_trip():
    model = transformer()
    styles, others = torch.zeros_like(STYLES), torch.ones_like(STYLES)
    prompts = []
    model.generator.encoder.embed_tokens.register_forward_hook(lambda _, __, x: prompts.append(x))
    cycle = criterion().generator_losses(model, Transfers(TEXT, styles, others))["cycle"][1].sum()
    assert torch.autograd.grad(cycle, prompts[0])[0].any()


def test_cross_alignments_losses_reach_only_their_own_member(monkeypatch):
    monkeypatch.setattr("fairseq_dual.style.criterions.cross_alignment._TRUSTED", 9)
    model = autoencoder()
    losses = CrossAlignmentLosses(
        OmegaConf.structured(CrossAlignmentConfig(pretrain_updates=0)), TASK
    )
    assert reached(model, losses(model, TEXT, STYLES, 0)["discriminator"][1]) == {"discriminator"}
    for name in ("self", "style"):
        loss = losses(model, TEXT, STYLES, 1)[name][1]
        assert reached(model, loss) == {"generator.encoder", "generator.decoder"}


def test_cross_alignment_searches_with_the_probabilities_that_it_learns():
    model = autoencoder()
    found = StockSearch(model.generator, SearchOptions(3))(model.prompt(TEXT, STYLES, STYLES))
    encoder, decoder = model.generator.encoder, model.generator.decoder
    first = decoder.first_state(encoder.content(TEXT, STYLES), STYLES)
    logits = decoder.output(decoder.forced(first, found.best)) @ decoder.embed_tokens.weight.T
    wanted = logits.log_softmax(dim=2).gather(2, found.best.tokens[..., None])[..., 0]
    torch.testing.assert_close(found.token_scores[:, 0], wanted * found.best.mask)


@pytest.mark.parametrize(
    ("discriminator", "shares", "judged", "styled"),
    [
        # Real and reconstructed text is of class 1, transferred of 0, and was meant to be of 2.
        ("multi-class", [0.1, 0.2, 0.3, 0.4], [0.2, 0.2, 0.1], 0.3),
        # Real and reconstructed text fits. Transferred text does not, nor real in a wrong style.
        ("conditional", [0.3, 0.7], [0.7, 0.7, 0.3, 0.3], 0.7),
    ],
)
def test_a_discriminator_with_fixed_verdicts_gives_hand_computed_losses(
    discriminator, shares, judged, styled
):
    model = transformer(discriminator)
    model.discriminator.output.weight.data.zero_()
    model.discriminator.output.bias.data = torch.tensor(shares).log()
    arguments = model, Transfers(TEXT, torch.zeros_like(STYLES), torch.ones_like(STYLES))
    judging, generating = (
        criterion().discriminator_losses(*arguments),
        criterion().generator_losses(*arguments),
    )
    assert torch.allclose(judging["discriminator"][1], -torch.tensor(judged).log().mean())
    assert torch.allclose(generating["style"][1], -torch.tensor(styled).log())
    assert [weight for weight, _ in generating.values()] == [0.25, 0.5, 1]


def test_the_published_schedule_is_the_default():
    learners = "".join(criterion().learner(update)[0] for update in range(530))
    assert learners == "g" * 500 + ("d" * 10 + "g" * 5) * 2


def test_word_dropout_keeps_order_and_ends():
    torch.manual_seed(0)
    text = tiny.batch(500)
    kept = drop_words(text, 0.3)
    for before, after in zip(text.tolist(), kept.tolist(), strict=True):
        remaining = iter(before)
        assert after[-1] == 2 and all(token in remaining for token in after)
    assert (kept.count - 500) / (text.count - 500) == pytest.approx(0.7, abs=0.03)


def test_a_phrase_is_swapped_whole_and_only_where_its_neighbours_fit():
    symbols = [*SPECIALS, "▁it", "▁was", "▁not", "▁good", "▁.", "▁aw", "ful", "▁hello"]

    def encode(line):
        return torch.tensor([symbols.index(symbol) for symbol in f"{line} </s>".split()])

    good, bad = "▁it ▁was ▁good ▁.", ["▁it ▁was ▁not ▁good ▁.", "▁it ▁was ▁aw ful ▁."]
    corpora = [torch.cat([encode(line) for line in lines * 2000]) for lines in ([good], bad)]
    text = Sentences.from_list([encode(line) for line in [good, *bad, "▁hello " * 9] * 20])
    styles = torch.tensor([0, 1, 1, 0] * 20)
    torch.manual_seed(0)
    swapped = PhraseSwap(corpora, symbols)(text, styles, 1 - styles, 3).tolist()
    lines = [" ".join(symbols[i] for i in row[:-1]) for row in swapped]
    assert set(lines[0::4]) <= set(bad)
    assert set(lines[1::4] + lines[2::4]) == {good}
    assert swapped[3::4] == text.tolist()[3::4]
