import math
from argparse import Namespace
from itertools import pairwise
from operator import itemgetter

import pytest
import tiny
import torch
from fairseq.sequence_generator import SequenceGenerator

from fairseq_dual.data.folder import UsualLength
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction, Loop
from fairseq_dual.models.joint import Translators
from fairseq_dual.models.scoring import score
from fairseq_dual.translation import objective
from fairseq_dual.translation.criterion import DualReinforce
from fairseq_dual.translation.diagnostics import copy_rates, repetition_rates
from fairseq_dual.translation.game_config import DualReinforceConfig

AB = Direction("a", "b")
LONGEST = 9
USUAL_LENGTH = UsualLength(ratio=1.2, spread=0.8)


def make_game(name, **options):
    dictionaries = dict.fromkeys(AB, tiny.dictionary())
    model = Translators(
        {AB: tiny.translator(name), AB.reverse: tiny.translator(name, 1)}, dictionaries, LONGEST
    )
    lm = tiny.build("transformer_lm", tiny.TRANSFORMER | {"max_target_positions": 64})
    task = Namespace(
        target_dictionary=dictionaries["b"],
        data=Namespace(
            dictionaries=dictionaries,
            length_limit=lambda direction: 2,
            usual_length=lambda direction: USUAL_LENGTH,
        ),
        loop=Loop(AB),
        cfg=Namespace(no_cuda_graphs=True),
        max_length=LONGEST,
    )
    criterion = DualReinforce(DualReinforceConfig(**options), task)
    criterion.language_models["b"] = Namespace(
        max_length=64, log_probs=lambda t, dtype: score(lm, None, t).log_probs
    )
    return model.eval(), lm, criterion


def play(model, criterion, sentences):
    model.zero_grad()
    log = {}
    for loss, _, values in criterion.round_trip(model, AB, Sentences.from_list(sentences)):
        loss.backward()
        log |= values
    return [tiny.flat_gradients(model.of(d)) for d in (AB, AB.reverse)], log


def repetition(sentence):
    bigrams = list(pairwise([2, *sentence[:-1].tolist()]))
    return 1 - len(set(bigrams)) / len(bigrams) if bigrams else 0


def plain_gradients(model, lm, sentences, k, alpha, as_published):
    """Steps 1 to 5, a sentence and a hypothesis at a time, from stock parts."""
    f, g = model.of(AB), model.of(AB.reverse)
    generator = SequenceGenerator([f], tiny.dictionary(), beam_size=k, max_len=LONGEST)
    step_4 = step_5 = 0
    for s in sentences:
        candidates = []
        for found in generator.generate([f], tiny.fairseq_sample([s]))[0]:
            t = found["tokens"]
            there, back = tiny.plain_log_prob(f, s, t), tiny.plain_log_prob(g, t, s)
            r1, r2 = tiny.plain_log_prob(lm, None, t).item(), back.item()
            if as_published:
                step_4 = step_4 + (alpha * r1 + (1 - alpha) * r2) * there / k
                step_5 = step_5 + (1 - alpha) * back / k
            merit = alpha * r1 / len(t) + (1 - alpha) * r2 / len(s) + 0.6 * found["score"].item()
            merit -= 3 * max(0, repetition(t) - repetition(s))
            merit += min(0, math.log(len(t) / len(s) / 1.2))
            plausible = repetition(t) < repetition(s) + objective._MOST_REPETITION
            plausible &= abs(len(t) - 1.2 * len(s)) <= 1 + 2 * 0.8 * math.sqrt(len(s))
            weight = plausible * math.exp(r2 / len(s))
            candidates.append(((plausible, merit), weight * there, back))
        if not as_published:
            _, there, back = max(candidates, key=itemgetter(0))
            step_4, step_5 = step_4 + there, step_5 + back
    return tiny.gradients(f, step_4), tiny.gradients(g, step_5)


@pytest.mark.parametrize("name", ["pre-norm", "post-norm", "lstm"])
@pytest.mark.parametrize("baseline", ["none", "best"])
def test_gradients_are_those_of_steps_4_and_5(name, baseline, monkeypatch):
    if name == "lstm":  # with random weights it always loops
        monkeypatch.setattr(objective, "_MOST_REPETITION", 1)
    weights = {"policy_weight": 0.5, "reconstruction_weight": 2.0}
    # The published estimator has no label smoothing, whatever the flag says.
    smoothing = 0.1 if baseline == "none" else 0.0
    model, lm, criterion = make_game(
        name,
        dual_k=3,
        dual_alpha=0.3,
        reward_baseline=baseline,
        label_smoothing=smoothing,
        **weights,
    )
    sentences = tiny.sentences(5)
    ours, _ = play(model, criterion, sentences)
    ascents = plain_gradients(model, lm, sentences, 3, 0.3, baseline == "none")
    for descent, ascent, weight in zip(ours, ascents, weights.values(), strict=True):
        assert ascent.norm() > 0
        assert (descent + weight * ascent).norm() < 1e-3 * ascent.norm()


def test_bf16_autocast_keeps_both_translators_gradients():
    model, _, criterion = make_game("pre-norm", reward_baseline="none")
    exact, _ = play(model, criterion, tiny.sentences(24))
    with torch.autocast("cpu", torch.bfloat16):
        rough, _ = play(model, criterion, tiny.sentences(24))
    for ours, wanted in zip(rough, exact, strict=True):
        assert torch.cosine_similarity(ours, wanted, dim=0) > 0.9
        assert ours.norm().item() == pytest.approx(wanted.norm().item(), rel=0.2)


def test_one_hypothesis_trains_only_the_way_back():
    model, _, criterion = make_game("pre-norm", dual_k=1)
    (forward, backward), log = play(model, criterion, tiny.sentences(4))
    assert not forward.any()
    assert 0 < backward.norm() < torch.inf
    assert log["hypotheses"] == 4


def trips_of(*pairs_of_hypotheses):
    """From a source of 16 tokens: 16 ± 9 is a usual length. Hypotheses lack their EOS."""
    rows = [torch.tensor([*t, 2]) for pair in pairs_of_hypotheses for t in pair]
    t = Sentences.from_list(rows, group=2)
    s = Sentences.from_list([torch.tensor([*range(4, 19), 2])] * len(pairs_of_hypotheses))
    return objective.RoundTrips(s, t, t, torch.zeros(len(s), 2), UsualLength(1, 1))


def words(count):
    return list(range(4, 4 + count))


def test_the_best_hypothesis_by_hand():
    usual, looping = words(15), words(11) + words(4)  # 3 of its 15 bigrams repeat
    trips = trips_of(
        (usual, usual),
        (usual, usual),  # f finds the second less likely, which costs 0.6
        (usual, words(7)),  # half as long, which costs 0.69
        (usual, words(24)),  # length earns nothing, and costs nothing
        (usual, words(25)),  # implausible
        (words(25), looping),  # both implausible; the loop costs 0.6
        (words(25), words(26)),
    )
    trips.forward_log_probs[1, 1] = -1
    rewards = objective.Rewards(None, None, torch.tensor([[-1.5, -1.0]] * 7))
    assert objective.best_of(trips, rewards).tolist() == [1, 2, 4, 7, 8, 10, 13]


def test_nothing_is_imitated_where_every_hypothesis_loops_or_has_a_wrong_length():
    f, imitation = tiny.translator("pre-norm"), objective.Imitation(0.4, 0.1)
    rewards = objective.Rewards(*[torch.tensor([[-1.0, -1.0]])] * 3)
    loop, long, short = words(5) * 3, words(20) + words(20)[::-1], words(5)

    def loss(*hypotheses):
        return imitation.policy_loss(f, trips_of(hypotheses), rewards)

    assert loss(loop, long) == loss(short, loop) == 0
    assert loss(loop, words(15)) == loss(words(15), words(15)) > 0


def test_copy_and_repetition_rates_by_hand():
    source = Sentences.from_list([torch.tensor([4, 5, 2])])
    rows = [[6, 7, 6, 7, 2], [8, 9, 2], [2]]
    hypotheses = Sentences.from_list(list(map(torch.tensor, rows)), group=3)
    as_source = torch.tensor([0, 1, 2, 3, -1, -1, 4, -1, 5, 4])
    assert copy_rates(source, hypotheses, as_source).tolist() == [0.5, 1, 0]
    assert repetition_rates(hypotheses).tolist() == [0.25, 0, 0]
