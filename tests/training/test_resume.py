"""Commands killed with SIGKILL, and run again."""

import shutil
from pathlib import Path
from unittest import mock

import pytest
import torch
from commands import SUPERVISED, TRANSFORMER, dual, logged, train, weights
from processes import die, together
from torch.testing import assert_close

from fairseq_dual.errors import UserError
from fairseq_dual.folders import write_manifest
from fairseq_dual.translation import backtranslation, blocks
from fairseq_dual.translation.task import DualTranslationTask

KILLED = [-9]


def cut_short_and_die(path):
    Path(path).write_bytes(b"PK")
    die()


def dying_at(call, function, death=die):
    calls = iter(range(1, call))
    return lambda *args, **kwargs: (function if next(calls, 0) else death)(*args, **kwargs)


def train_until(point, *arguments):
    torch.set_num_threads(1)
    faults = {
        "never": mock.patch.dict({}),
        "mid-epoch": mock.patch.object(
            DualTranslationTask, "train_step", dying_at(8, DualTranslationTask.train_step)
        ),
        "writing": mock.patch(
            "torch.save", dying_at(3, torch.save, lambda state, file: cut_short_and_die(file.name))
        ),
        "copying": mock.patch(
            "shutil.copyfile", dying_at(4, shutil.copyfile, lambda _, to: cut_short_and_die(to))
        ),
    }
    with faults[point]:
        train(*arguments)


@pytest.fixture(scope="module")
def whole(data, game, pseudo, run):
    """A game on annealed pairs with a soft landing, over three epochs of four updates."""
    flags = (
        f"{game} --pseudo-data {pseudo} --pseudo-share 0.9 --anneal-epochs 2 --batch-size 424 "
        "--dual-k 2 --landing-updates 9 --final-real-share 0.9 --real-share 0.97 --max-update 10 "
        "--save-interval-updates 3 --no-eval-bleu --num-workers 1"
    )
    assert together(train_until, ("never", data, run / "whole", flags)) == [0]
    return flags, run / "whole"


@pytest.mark.parametrize("point", ["mid-epoch", "writing", "copying"])
@pytest.mark.slow
def test_a_killed_run_ends_with_the_weights_of_a_whole_one(data, whole, tmp_path, point):
    flags, folder = whole
    assert together(train_until, (point, data, tmp_path, flags)) == KILLED
    assert all(weights(path) for path in tmp_path.glob("*.pt"))
    assert together(train_until, ("never", data, tmp_path, flags)) == [0]
    for name in ("checkpoint_last.pt", "checkpoint_best.pt"):
        assert_close(weights(tmp_path / name), weights(folder / name), atol=0, rtol=0)


def test_a_finished_run_takes_no_further_update(data, whole):
    flags, folder = whole
    before = (folder / "checkpoint_last.pt").read_bytes()
    assert "finished already, after 10 updates" in train(data, folder, flags)
    assert (folder / "checkpoint_last.pt").read_bytes() == before


def test_patience_counts_on_through_a_resume(data, baseline, tmp_path):
    flags = f"{TRANSFORMER} {SUPERVISED} --warm-start {baseline} --lr 0 --stop-min-lr -1 "
    flags += "--best-checkpoint-metric bleu --maximize-best-checkpoint-metric "
    flags += "--patience 3 --save-interval-updates 1"
    train(data, tmp_path, f"{flags} --max-update 2")
    validations = logged(train(data, tmp_path, f"{flags} --max-update 9"), "valid")
    assert [valid["num_updates"] for valid in validations] == [3, 4]
    assert "finished already" in train(data, tmp_path, f"{flags} --max-update 9")


def test_a_damaged_last_checkpoint_is_named(data, baseline, tmp_path):
    (tmp_path / "checkpoint_last.pt").write_bytes(baseline.read_bytes()[:9999])
    with pytest.raises(UserError, match="checkpoint_last.pt is cut short"):
        train(data, tmp_path, f"{TRANSFORMER} {SUPERVISED} --max-update 1")


def die_in(target, command):
    with mock.patch(target, die):
        dual(command)


@pytest.mark.parametrize(
    ("target", "command"),
    [
        (
            "corpus.draft.write_manifest",
            "prepare -s aa -t bb --train {run}/train --valid {run}/valid",
        ),
        ("translation.export.convert_and_tune", "export {data} --path {baseline}"),
        ("translation.backtranslation.write_manifest", "backtranslate {data} --path {baseline}"),
    ],
)
@pytest.mark.slow
def test_a_killed_command_leaves_no_output(run, data, baseline, tmp_path, target, command):
    command = f"{command.format(run=run, data=data, baseline=baseline)} --out {tmp_path}/out"
    assert together(die_in, (f"fairseq_dual.{target}", command)) == KILLED
    assert not (tmp_path / "out").exists()
    dual(command)
    assert (tmp_path / "out/fairseq_dual.json").exists()


def in_small_blocks(command, survive=99):
    translate = dying_at(survive + 1, backtranslation._Text.translate)
    with (
        mock.patch.object(backtranslation, "BLOCK", 400),
        mock.patch.object(backtranslation._Text, "translate", translate),
    ):
        return dual(command)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_sampled_back_translation_is_the_same_whole_in_shards_or_resumed(data, baseline, tmp_path):
    command = f"backtranslate {data} --path {baseline} --sampling --out {tmp_path}"
    in_small_blocks(f"{command}/whole")
    wanted = files(tmp_path / "whole")

    shard = f"{command}/shards --num-shards 3 --shard-id"
    assert "waits for 6 blocks" in in_small_blocks(f"{shard} 2")
    assert not (tmp_path / "shards").exists()
    assert together(in_small_blocks, (f"{shard} 0",), (f"{shard} 1",)) == [0, 0]
    assert files(tmp_path / "shards") == wanted

    assert together(in_small_blocks, (f"{command}/resumed", 5)) == KILLED
    assert together(in_small_blocks, (f"{command}/resumed", 3)) == [0]  # of eight
    assert files(tmp_path / "resumed") == wanted

    # Blocks made with other settings are neither used nor left behind.
    assert together(in_small_blocks, (f"{command}/changed --seed 2", 5)) == KILLED
    in_small_blocks(f"{command}/changed")
    assert files(tmp_path / "changed") == wanted
    assert not list(tmp_path.glob(".*"))
    with pytest.raises(SystemExit, match="already exists"):
        in_small_blocks(f"{command}/whole --seed 2")


def test_a_shard_ends_well_if_another_finishes_while_it_takes_the_lock(tmp_path):
    first, second = (blocks.Blocks(tmp_path / "out", "", {"only": dict}) for _ in range(2))
    first.work(blocks.Shard())
    lock = blocks.FileLock

    def overtaken(path):
        with mock.patch.object(blocks, "FileLock", lock):
            first.finish(lambda folder: write_manifest(folder, job=first.job))
        return path.open("a")

    with mock.patch.object(blocks, "FileLock", overtaken):
        assert second.finish(assemble=None) == 0
    assert [x.name for x in tmp_path.iterdir()] == ["out"]
