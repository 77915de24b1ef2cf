import random
from collections import Counter

import pytest
from commands import SUPERVISED, TRANSFORMER, logged, train

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.translation.annealing import Annealing, SoftLanding
from fairseq_dual.translation.task import DualTranslationTask

AB = Direction("aa", "bb")
FLAGS = f"{TRANSFORMER} {SUPERVISED} --batch-size 400 --disable-validation"


def test_shares_by_hand():
    annealing = Annealing(0.9, 0.3)
    assert [annealing.share(epoch) for epoch in range(1, 6)] == [0.9, 0.6, 0.3, 0, 0]
    assert annealing.first_real_epoch == 4


def test_the_first_epoch_has_room_for_everything():
    rng = random.Random(0)
    for _ in range(2000):
        real, pseudo, share = rng.randint(1, 999), rng.randint(1, 9999), rng.randint(1, 99) / 100
        size = Annealing(share).epoch_size(real, pseudo)
        assert round(size * share) >= pseudo
        assert size - round(size * share) >= real


def test_soft_landing_by_hand():
    landing = SoftLanding(0.8, 0.0, updates=8)
    splits = [landing.split(12, update) for update in (0, 3, 6, 8, 99)]
    assert splits == [(12, 3), (12, 12), (3, 12), (0, 12), (0, 12)]


@pytest.fixture
def consumed(monkeypatch):
    """The ids in each batch that reaches the trainer, by direction."""
    batches, step = [], DualTranslationTask.train_step

    def spy(task, sample, **kwargs):
        batches.append({name: batch["id"].tolist() for name, batch in sample.items()})
        return step(task, sample, **kwargs)

    monkeypatch.setattr(DualTranslationTask, "train_step", spy)
    return batches


@pytest.mark.slow
def test_the_trainer_consumes_each_epochs_mix_with_workers_on(data, pseudo, tmp_path, consumed):
    flags = f"{FLAGS} --pseudo-data {pseudo} --pseudo-share 0.75 --anneal-epochs 3 --num-workers 2"
    output = train(data, tmp_path, f"{flags} --max-epoch 4")
    assert "reach zero" not in output
    epochs, real = logged(output, "train"), len(DataFolder(data, AB).pairs("train", AB)[0])
    per_epoch = len(consumed) // 4
    for number, share in enumerate([0.75, 0.5, 0.25, 0]):
        pseudo_pairs = 0
        for direction in ("aa-bb", "bb-aa"):
            batches = consumed[number * per_epoch :][:per_epoch]
            seen = Counter(index for batch in batches for index in batch[direction])
            repeats = [seen[index] for index in range(real)]
            assert min(repeats) >= max(1, max(repeats) - 1)
            assert 1 - sum(repeats) / seen.total() == pytest.approx(share, abs=0.001)
            pseudo_pairs += seen.total() - sum(repeats)
        assert epochs[number]["pseudo_pairs"] == pseudo_pairs
        assert epochs[number]["real_pairs"] == 2 * seen.total() - pseudo_pairs


def test_the_mix_is_seeded_and_survives_a_resume(data, pseudo, tmp_path, consumed):
    flags = f"{FLAGS} --pseudo-data {pseudo} --anneal-step 0.4"
    train(data, tmp_path / "whole", f"{flags} --max-update 8")
    train(data, tmp_path / "parts", f"{flags} --max-update 6")
    train(data, tmp_path / "parts", f"{flags} --max-update 8")
    train(data, tmp_path / "other", f"{flags} --max-update 1 --seed 2")
    assert consumed[:8] == consumed[8:16]
    assert consumed[16] != consumed[0]


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--anneal-step 0.001 --max-update 1", "until epoch 801, but the run ends in epoch 1"),
        ("--anneal-epochs 1 --max-epoch 1", "until epoch 2, but the run ends in epoch 1"),
        ("--anneal-step 0 --max-update 1", "never reach zero"),
    ],
)
def test_a_schedule_that_cannot_finish_says_so_first(data, pseudo, tmp_path, flags, warning):
    output = train(data, tmp_path, f"{FLAGS} --pseudo-data {pseudo} {flags}")
    assert output.index(warning) < output.index("begin training")


@pytest.mark.parametrize("k", [1, 4, 16])
def test_max_tokens_counts_every_hypothesis(data, game, tmp_path, monkeypatch, k):
    sizes, step = [], DualTranslationTask.train_step

    def spy(task, sample, **kwargs):
        sizes.extend(sample[lang]["net_input"]["src_tokens"].numel() for lang in ("aa", "bb"))
        return step(task, sample, **kwargs)

    monkeypatch.setattr(DualTranslationTask, "train_step", spy)
    flags = f"--dual-k {k} --max-tokens 400 --batch-size 999 --max-update 3 --disable-validation"
    train(data, tmp_path, f"{game} {flags}")
    assert 200 < max(sizes) * k <= 400
