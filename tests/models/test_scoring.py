import pytest
import tiny
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.modules import FairseqDropout
from torch.testing import assert_close

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models import output_layer
from fairseq_dual.models.dropout import dropout
from fairseq_dual.models.scoring import score
from fairseq_dual.models.transformer import is_plain_transformer


def beam_like(sources, k):
    """K targets for each source: with shared prefixes, one a prefix of another, and twins."""
    targets = []
    for base in tiny.sentences(sources, seed=1):
        cut = torch.cat([base[:1], base[-1:]])
        fork = torch.cat([base[:-2], torch.tensor([5, 6, 2])])
        targets += [base, fork, cut, base][:k]
    return targets


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_scores_and_gradients_are_those_of_the_models_own_forward(name, k):
    model, sources, targets = tiny.translator(name), tiny.sentences(5), beam_like(5, k)
    weights = torch.randn(5 * k)
    plain = torch.stack(
        [tiny.plain_log_prob(model, sources[n // k], t) for n, t in enumerate(targets)]
    )
    ours = score(model, Sentences.from_list(sources), Sentences.from_list(targets, k)).log_probs
    assert is_plain_transformer(model) == (name in tiny.PLAIN)
    assert_close(ours, plain, atol=1e-4, rtol=1e-5)
    expected = tiny.gradients(model, plain @ weights)
    assert_close(tiny.gradients(model, ours @ weights), expected, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("kept", [0, 4 * 24, 1 << 24])
def test_label_smoothing_is_fairseqs_however_the_rows_are_chunked(kept, monkeypatch):
    monkeypatch.setattr(output_layer, "_ROWS", 4)
    monkeypatch.setattr(output_layer, "_KEPT", kept)
    model, source, target = tiny.translator("pre-norm"), tiny.batch(6), tiny.batch(6, seed=1)
    logits = model(source.tokens, source.lengths, target.shifted)[0]
    stock, _ = label_smoothed_nll_loss(logits.log_softmax(2), target.tokens, 0.2, ignore_index=1)
    ours = -score(model, source, target).smoothed(0.2).sum()
    assert_close(ours, stock)
    assert_close(tiny.gradients(model, ours), tiny.gradients(model, stock), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("arch", "options"),
    [
        ("transformer_lm", tiny.TRANSFORMER),
        ("transformer_lm", tiny.TRANSFORMER | {"adaptive_softmax_cutoff": "10"}),
        ("lstm_lm", tiny.SIZES | {"decoder_out_embed_dim": 16, "residuals": False}),
    ],
)
def test_language_models_score_as_their_own_forward(arch, options):
    model, targets = tiny.build(arch, options | {"max_target_positions": 64}), beam_like(3, 4)
    plain = torch.stack([tiny.plain_log_prob(model, None, target) for target in targets])
    assert_close(score(model, None, Sentences.from_list(targets, 4)).log_probs, plain)


def test_shared_prefixes_are_computed_once():
    targets = [torch.tensor(t) for t in ([5, 6, 7, 2], [5, 6, 8, 2], [5, 2], [9, 2])]
    # The prefixes: "", 5, 5 6, 5 6 7, 5 6 8, and 9.
    assert len(Sentences.from_list(targets, group=4).prefix_packing.cells) == 6


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    module, ones = FairseqDropout(0.3), torch.ones(301, 333)
    torch.manual_seed(0)
    first, second = dropout(module, ones), dropout(module, ones)
    torch.manual_seed(0)
    assert torch.equal(dropout(module, ones), first)
    assert not torch.equal(first, second)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout(module.eval(), ones), ones)
