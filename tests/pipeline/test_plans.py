"""`train`'s decisions. Training is scripted, and so is the time that it takes."""

import json
import random
import re
import shutil
from types import SimpleNamespace

import languages
import pytest
from commands import dual

from fairseq_dual.errors import UserError
from fairseq_dual.folders import write_manifest
from fairseq_dual.pipeline import clock, runner, train
from fairseq_dual.pipeline.hardware import Hardware, value_of
from fairseq_dual.pipeline.recipe import PRESETS, read_preset
from fairseq_dual.pipeline.sizes import Size, Sizes


class Machine:
    def __init__(self, data):
        self.data, self.now, self.commands = data, 0.0, {}
        self.scores, self.speeds, self.misaligned = {}, {}, 0
        self.saved, self.errors = {}, {}

    def __call__(self, step, folder):
        self.commands[step.name] = str(step)
        self.now += step.start_up
        if step.name in self.errors:
            raise UserError(self.errors[step.name])
        (log := folder / step.log).parent.mkdir(parents=True, exist_ok=True)
        if step.kind == "prepare":
            shutil.copytree(self.data, folder / step.name)
        if step.kind == "export":
            trained = re.search(r"--path (\S+)/", step.command)[1]
            score = self.scores.get(step.name, self.scores.get(trained, 1))
            (folder / step.name).mkdir(parents=True)
            write_manifest(folder / step.name, directions={"aa-bb": {"valid_bleu": [score]}})
        if step.kind == "filter":
            (folder / "filtered").mkdir()
            (folder / "filtered/pairs.dropped.jsonl").write_text("\n" * self.misaligned)
        (folder / "results.md").touch()
        for line in self.training(step) if step.schedule else ():
            with log.open("a") as file:
                file.write(line + "\n")
            yield line

    def training(self, step):
        rate = self.speeds.get(step.name, self.speeds.get("all", 4000)) / step.update_work
        last = 30 if step.kind == "trial" else step.updates
        saves = value_of("--save-interval-updates", str(step))
        for update in range(self.saved.get(step.name, 0) + 1, last + 1):
            self.now += 1 / rate
            counts = {"epoch": 1, "num_updates": update}
            if update % 10 == 0:
                yield "train_inner | " + json.dumps(counts | {"ups": rate})
            if update % saves == 0 or update == step.updates:
                self.saved[step.name] = update
                yield "valid | " + json.dumps(counts | {"bleu": self.scores.get(step.name, 1)})

    def start_of(self, name):
        return re.search(r"--warm-start (\S+)/", self.commands[name])[1]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    flags = languages.write_corpus(folder, pairs=2000, monolingual=4000)
    dual(f"prepare -s aa -t bb {flags} --out {folder}/data")
    return folder / "data", flags


@pytest.fixture
def machine(corpus, tmp_path, monkeypatch):
    machine = Machine(corpus[0])
    monkeypatch.setattr(runner, "output_of", machine)
    monkeypatch.setattr(Hardware, "found", lambda: Hardware(0, 1))
    for module in (clock, runner, train):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: machine.now))
    machine.run = lambda flags: dual(f"train -s aa -t bb {corpus[1]} --out {tmp_path}/run {flags}")
    return machine


@pytest.mark.parametrize("seed", range(8))
def test_a_run_ends_on_time_though_its_speed_changes(seed, machine):
    rng = random.Random(seed)
    minutes, speed = rng.choice([5, 30, 200]), rng.choice([1500, 4000, 20_000])
    machine.speeds = {"all": speed} | {
        name: speed * rng.uniform(0.7, 1.4) for name in ("trial", "baseline", "annealed", "dual")
    }
    machine.run(f"--minutes {minutes}")
    assert machine.now == pytest.approx(60 * minutes, rel=0.1)


def test_the_plan_says_how_long_a_run_must_be_for_what_it_leaves_out(machine, tmp_path):
    needs = re.search(r"left out +back-translation, .*? (\d+) min;", machine.run("--minutes 1"))
    assert "annealed" not in machine.commands
    plan = machine.run(f"--minutes {int(needs[1]) + 1} --out {tmp_path}/longer")
    assert "annealed" in machine.commands and re.search("left out +the dual game", plan)


def test_a_stage_that_does_harm_is_passed_over(machine):
    machine.scores = {"baseline": 10, "annealed.round1": 12, "annealed": 11, "dual": 11.5}
    machine.run("--preset small --rounds 2")
    assert machine.start_of("annealed") == machine.start_of("dual") == "annealed.round1"
    assert machine.commands["annealed/model"].endswith("annealed.round1/checkpoint_best.pt")
    assert machine.commands["model"] == "cp -R annealed/model/. model"


def test_stages_are_compared_as_they_are_exported(machine):
    machine.scores = {"baseline": 10, "annealed": 9.5, "annealed/model": 12, "dual": 11}
    machine.run("--preset small")
    assert machine.start_of("dual") == "annealed"
    assert machine.commands["model"] == "cp -R annealed/model/. model"


def test_time_that_is_won_is_shared_among_the_stages(machine):
    machine.speeds = {"trial": 2000, "all": 4000}
    plan = re.findall(r"^  (\S+) +([\d,]+) updates", machine.run("--minutes 25 --rounds 1"), re.M)
    growth = [machine.saved[name] / int(updates.replace(",", "")) for name, updates in plan]
    assert 1.5 < growth[0] <= growth[1] < 2.5


def test_with_no_time_given_each_stage_goes_on_while_it_gains(machine):
    gains = {"baseline": [10, 11, 11.1], "annealed": [13, 14, 15, 14], "dual": [16, 15]}
    machine.scores = {f"{x}.round{n}": y for x in gains for n, y in enumerate(gains[x], 1)}
    machine.run("")
    assert [x for x in machine.commands if re.search(r"round\d$", x)] == list(machine.scores)
    assert machine.start_of("dual.round1") == "annealed.round3"
    assert machine.commands["dual/model"].endswith("dual.round1/checkpoint_best.pt")


@pytest.mark.parametrize(
    ("misaligned", "filtered", "start", "data"),
    [
        (20, 13, "baseline", "data"),
        (200, 13, "filtered", "filtered/data"),
        (200, 11, "supervised", "data"),
    ],
)
def test_filtering_is_kept_only_if_it_beats_a_control(machine, misaligned, filtered, start, data):
    machine.misaligned = misaligned
    machine.scores = {"baseline": 10, "supervised": 12, "filtered": filtered}
    machine.run("--minutes 30 --rounds 1")
    assert machine.start_of("annealed") == start
    assert machine.commands["annealed"].startswith(f"fairseq-train {data} ")
    assert machine.saved.get("filtered") == machine.saved.get("supervised")


@pytest.mark.parametrize(
    ("gpus", "flags", "wanted"),
    [
        (0, "--max-tokens 8192", "--distributed-world-size 1"),
        (8, "--max-tokens 8192", "--distributed-world-size 8 --max-tokens 1024"),
        (8, "--max-tokens 9 --max-tokens=3000", "--distributed-world-size 3 --max-tokens 1000"),
        (8, "--batch-size 64 --max-tokens-valid 8000", "--distributed-world-size 1"),
        (8, "--max-tokens 8192 --distributed-world-size 2", ""),
    ],
)
def test_an_update_has_as_many_tokens_on_any_number_of_gpus(gpus, flags, wanted):
    assert Hardware(gpus, 1).shared_out(flags) == wanted


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--minutes 0", "above 0"),
        ("--minutes nan", "above 0"),
        ("--preset huge", "takes medium, paper, small or a file"),
        ("--seeds 2", "needs --experiment ablation"),
        ("--experiment ablation --minutes 5", "--minutes can't go with"),
        ("--from nowhere", "nowhere is not a model folder"),
    ],
)
def test_a_mistake_is_refused_before_any_work(machine, tmp_path, flags, message):
    with pytest.raises(SystemExit, match=message):
        machine.run(flags)
    assert not (tmp_path / "run").exists()


def test_with_no_later_stage_the_filter_still_has_time(machine, monkeypatch):
    monkeypatch.setattr(Sizes, "most_mono", Size())
    machine.misaligned = 200
    machine.run("--minutes 10")
    assert machine.saved["filtered"] == machine.saved["supervised"] > machine.saved["baseline"] / 20
    assert machine.now == pytest.approx(600, rel=0.1)


def test_a_collapse_or_a_refusal_to_filter_does_not_end_the_run(machine):
    machine.errors = {
        "filtered/pairs": "most pairs score no better than mismatched ones: are the files aligned?",
        "dual.round1": "the game collapsed: aa-bb translations are 99% copied",
    }
    machine.run("")
    assert machine.commands["model"] == "cp -R annealed/model/. model"
    assert "dual/model" not in machine.commands


def test_the_ceiling_does_not_train_on_what_was_held_out(machine, corpus, tmp_path):
    train, mono = (corpus[0].with_name(name) for name in ("train", "mono"))
    flags = f"--train {train} --mono {mono} --full {train} --out {tmp_path}/run"
    dual(f"train -s aa -t bb {flags} --experiment ablation")
    (ceiling,) = (x for name, x in machine.commands.items() if name.startswith("ceiling/data"))
    assert "--valid data/text/valid" in ceiling


def test_a_copy_of_a_preset_works_anywhere(tmp_path):
    assert read_preset(shutil.copy(PRESETS / "medium.sh", tmp_path)) == read_preset("medium")
