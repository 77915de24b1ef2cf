import itertools
import json
import math
import random

import languages
import numpy as np
import pytest
import scripted
from commands import dual
from samples import as_text

from fairseq_dual.errors import UserError
from fairseq_dual.inference import filtering
from fairseq_dual.inference.filtering import filter_pairs, score_pairs


def test_the_score_is_dual_conditional_cross_entropy(cyrillic, monkeypatch):
    def log_probs(engine, direction, sources, targets):
        return [-len(x) * {"mn": 1.0, "zh": 3.0}[direction.source] for x in targets]

    monkeypatch.setattr(scripted.Scripted, "log_probs", log_probs)
    translator = scripted.model(cyrillic)[0].translator("mn", "zh")
    scores = score_pairs(translator, [("ном үүл", "书本"), ("ном", " ")])
    assert scores.tolist() == pytest.approx([math.exp(-(2 + 2)), 0])


def test_misaligned_pairs_are_dropped_and_recorded(exported, tmp_path):
    rng = random.Random(5)
    rows = [languages.pair(rng) for _ in range(200)]
    rows[:20] = [(source, languages.pair(rng)[1]) for source, _ in rows[:20]]
    (tmp_path / "all.tsv").write_text(as_text(map("\t".join, rows)))
    command = f"filter {exported} -s aa -t bb {tmp_path}/all --out {tmp_path}/new/kept"
    dual(command)
    lines = {x.name: x.read_text().splitlines() for x in (tmp_path / "new").iterdir()}
    dropped = {json.loads(x)["pair"] - 1 for x in lines["kept.dropped.jsonl"]}
    assert sum(n < 20 for n in dropped) >= 16 and sum(n >= 20 for n in dropped) <= 9
    kept = [row for n, row in enumerate(rows) if n not in dropped]
    assert list(zip(lines["kept.aa"], lines["kept.bb"], strict=True)) == kept
    assert len(lines["kept.scores"]) == 200
    with pytest.raises(SystemExit, match="kept.aa already exists"):
        dual(command)


def test_words_find_what_a_model_has_learnt_by_heart(cyrillic, tmp_path):
    rng = random.Random(0)
    rows = [languages.pair(rng) for _ in range(500)]
    rows[:25] = [(source, languages.pair(rng)[1]) for source, _ in rows[:25]]
    translator = scripted.model(cyrillic)[0].translator("mn", "zh")  # it finds all pairs alike

    def dropped(rows, out):
        filter_pairs(translator, lambda: (([a], [b]) for a, b in rows), ("a", "b"), out, None)
        lines = out.with_suffix(".dropped.jsonl").read_text().splitlines()
        return [json.loads(x)["pair"] for x in lines]

    found = dropped(rows, tmp_path / "kept")
    assert sum(n <= 25 for n in found) >= 20 and sum(n > 25 for n in found) <= 2
    shifted = [(a, b) for (a, _), (_, b) in itertools.pairwise(rows)]
    with pytest.raises(UserError, match="are the files aligned"):
        dropped(shifted, tmp_path / "shifted")


def test_a_weak_model_does_not_drop_pairs_whose_words_fit(tmp_path, monkeypatch):
    rng = random.Random(0)
    rows = [languages.pair(rng) for _ in range(500)]
    sound = set(rows) - set(rows[:25])  # it scores the others as low as mismatched ones

    def scores(translator, pairs):
        return np.array([0.5 if x in sound else rng.uniform(0.01, 0.1) for x in pairs])

    monkeypatch.setattr(filtering, "score_pairs", scores)
    read = [([a], [b]) for a, b in rows].__iter__
    assert filter_pairs(None, read, ("a", "b"), tmp_path / "kept", None)[1] <= 5
