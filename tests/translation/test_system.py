"""A task that must be learnt."""

import pytest
from commands import SUPERVISED, TASK, TRANSFORMER, fairseq, generated, schedule, train
from sacrebleu import corpus_bleu

SCHEDULE = schedule(200)


def bleu(data, checkpoint):
    scores = []
    for source, target in (("aa", "bb"), ("bb", "aa")):
        flags = f"{data} {TASK} -s {source} -t {target} --path {checkpoint} --bpe dual --cpu"
        references = (data / f"text/test.{target}").read_text().splitlines()
        scores.append(corpus_bleu(generated(fairseq("generate", flags)), [references]).score)
    return scores


@pytest.mark.slow
def test_dual_learning_beats_its_warm_start_and_more_supervised_training(
    data, baseline, game, tmp_path
):
    train(data, tmp_path / "dual", f"{game} {SCHEDULE}")
    train(data, tmp_path / "more", f"{TRANSFORMER} {SUPERVISED} --warm-start {baseline} {SCHEDULE}")
    start = bleu(data, baseline)
    dual, more = (bleu(data, tmp_path / name / "checkpoint_last.pt") for name in ("dual", "more"))
    print(start, more, dual)
    for direction in range(2):
        assert dual[direction] > max(start[direction], more[direction]) + 5
