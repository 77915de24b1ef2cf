import csv
import json
import random
import re
import shutil

import lxml.html
import numpy as np
import pytest
from commands import dual, train
from sacrebleu import corpus_bleu
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fairseq_dual.report.run import runs_in

HOSTILE = "<script>alert(1)</script> | `x` {{ 7 * 7 }}"
MONGOLIAN = "ᠮᠣᠩᠭᠣᠯ ᠤᠨ ᠪᠢᠴᠢᠭ"


def damaged(lines, rate, seed=0):
    rng = random.Random(seed)
    return [" ".join("x" if rng.random() < rate else w for w in line.split()) for line in lines]


def write_system(folder, rate, seed=0):
    """Returns the mean BLEU of the translations that it writes."""
    folder.mkdir(parents=True)
    text = next(path / "data/text" for path in folder.parents if (path / "data").exists())
    scores = []
    for source, target in (("aa", "bb"), ("bb", "aa")):
        references = (text / f"test.{target}").read_text().splitlines()
        lines = damaged(references, rate, seed)
        (folder / f"test.{source}-{target}").write_text("".join(f"{line}\n" for line in lines))
        scores.append(corpus_bleu(lines, [references]).score)
    return np.mean(scores)


@pytest.fixture
def folder(data, tmp_path):
    shutil.copytree(data, tmp_path / "data")
    return tmp_path


def test_the_table_has_sacrebleus_scores_over_seeds_and_the_best_control_as_rival(folder):
    rates = {"dual": 0.1, "online": 0.11, "annealed": 0.3, "baseline": 0.4, "a|b": 0.5}
    bleu = {name: write_system(folder / name, rate) for name, rate in rates.items()}
    bleu["dual"] = (bleu["dual"] + write_system(folder / "seed2/dual", 0.1, seed=1)) / 2
    dual(f"report {folder}")
    lines = re.findall(r"^\| (.*) \|$", (folder / "results.md").read_text(), re.MULTILINE)
    head, _, *cells = ([cell.strip() for cell in line.split(" | ")] for line in lines)
    rows = {row[0]: dict(zip(head, row, strict=True)) for row in cells}
    assert list(rows) == ["baseline", "annealed", "online", "dual", r"a\|b"]
    assert rows["dual"]["mean BLEU"].startswith(f"{bleu['dual']:.1f} ± ")
    assert rows["dual"]["over baseline"] == f"{bleu['dual'] - bleu['baseline']:+.1f} (p = 0.0001)"
    assert rows["dual"]["over online"].startswith(f"{bleu['dual'] - bleu['online']:+.1f} (p = ")
    assert "2 seeds" in rows["dual"]["what it is"]


def test_each_direction_has_the_figures_that_score_gives(folder):
    for name, seed in (("baseline", 0), ("dual", 1)):
        write_system(folder / name, 0.2, seed)
    dual(f"report {folder}")
    files = f"{folder}/dual/test.aa-bb {folder}/data/text/test.bb"
    wanted = json.loads(dual(f"score {files} -l bb --compare {folder}/baseline/test.aa-bb --json"))
    gain, p = wanted["bleu"] - wanted["other"]["bleu"], wanted["other"]["bleu_p"]
    table = lxml.html.parse(folder / "results.html").xpath("//table[tr[1]/th[1]='aa-bb']")[0]
    assert table.xpath("tr[th='dual']/td/text()") == [
        f"{wanted['bleu']:.1f} ± {wanted['bleu_ci']:.1f}",
        f"{gain:+.1f} (p = {p:.4f})",
    ]


def test_the_page_is_self_contained_and_keeps_text_as_text(folder, game, pseudo, exported):
    for lang, first in (("aa", MONGOLIAN), ("bb", HOSTILE)):
        path = folder / f"data/text/test.{lang}"
        path.write_text(f"{first}\n" + path.read_text().split("\n", 1)[1])
    write_system(folder / "dual", 0)
    shutil.copytree(exported, folder / "dual/model")
    flags = f"{game} --pseudo-data {pseudo} --max-update 2 --log-interval 1"
    log = train(folder / "data", folder / "dual", f"{flags} --tensorboard-logdir {folder}/board")
    (folder / "dual/train.log").write_text(log + log + 'valid | {"cut sh}')
    dual(f"report {folder}")

    page = lxml.html.parse(folder / "results.html")
    assert not page.xpath("//script | //link")
    assert all(source.startswith("data:") for source in page.xpath("//@src | //@href"))
    assert {"Reward", "Validation BLEU", "Pseudo pairs, % of all pairs"} < set(page.xpath("//@alt"))
    assert HOSTILE in page.xpath("//*[@class='text']/text()")
    assert set(page.xpath("//*[@class='text vertical']/text()")) == {MONGOLIAN}

    records = runs_in(folder)[0].systems[0].log["train_inner"]
    board = EventAccumulator(str(folder / "board/train_inner")).Reload()
    for key in ("reward_aa-bb", "pseudo_pairs"):
        wanted = [float(json.loads(x)[key]) for x in re.findall(r"train_inner \| (.*)", log)]
        assert [record[key] for record in records] == wanted
        assert [event.value for event in board.Scalars(key)] == pytest.approx(wanted)


def test_what_a_report_lacks_is_named(folder):
    with pytest.raises(SystemExit, match="no folder `data`"):
        dual(f"report {folder}/data")
    with pytest.raises(SystemExit, match="translate the test set both ways"):
        dual(f"report {folder}")
    write_system(folder / "dual", 0)
    (folder / "dual/test.aa-bb").write_text("one line\n")
    with pytest.raises(SystemExit, match="test.aa-bb has 1 lines and the test set 100"):
        dual(f"report {folder}")


def test_every_test_set_is_in_every_format_and_names_stay_text(folder):
    bleu = {
        name: write_system(folder / name, rate) for name, rate in (("dual", 0.3), ("=a_&", 0.1))
    }
    for lang, direction in (("bb", "aa-bb"), ("aa", "bb-aa")):
        for copy in (f"data/text/test1.{lang}", f"dual/test1.{direction}"):
            shutil.copyfile(folder / f"data/text/test.{lang}", folder / copy)
    dual(f"report {folder}")
    sets = json.loads((folder / "results.json").read_text())["sets"]
    assert {x["name"]: x["mean"]["bleu"] for x in sets["test"]["systems"]} == pytest.approx(bleu)
    assert sets["test1"]["systems"][0]["mean"]["bleu"] == pytest.approx(100)
    rows = csv.DictReader((folder / "results.csv").read_text().splitlines())
    means = {(x["set"], x["system"]): x["gain"] for x in rows if x["direction"] == "mean"}
    gain = str(round(bleu["=a_&"] - bleu["dual"], 2))
    assert means == {("test", "dual"): "", ("test", "'=a_&"): gain, ("test1", "dual"): ""}
    latex = (folder / "results.tex").read_text()
    assert r"=a\_\&" in latex and rf"{bleu['dual']:.1f} $\pm$" in latex
    assert lxml.html.parse(folder / "results.html").xpath("//h2/text()")[1] == "Scores on test1"
