"""Three generated languages in a ring."""

import languages
import pytest
from commands import SUPERVISED, TASK, TRANSFORMER, dual, fairseq, generated, schedule, train
from sacrebleu import corpus_bleu

import fairseq_dual
from fairseq_dual.direction import Direction, Loop
from fairseq_dual.errors import UserError

LOOP = Loop(("aa", "bb", "cc"))
VIA = f"{TASK} -s aa -t bb --via cc"


def test_the_way_back_by_hand():
    def way(langs, first):
        return " ".join(map(str, Loop(tuple(langs)).way_back(Direction(*first))))

    assert [way("ab", first) for first in ("ab", "ba")] == ["b-a", "a-b"]
    assert way("abcd", "bc") == "c-d d-a a-b"
    assert way("abcd", "ad") == "d-c c-b b-a"
    assert [len(Loop(tuple("abcd"[:n])).directions) for n in (2, 3, 4)] == [2, 6, 8]


@pytest.mark.slow
def test_a_loop_of_three_teaches_every_translator(tmp_path):
    corpus, data = languages.write_loop(tmp_path, pairs=140, monolingual=1500), tmp_path / "data"
    dual(f"prepare -s aa -t bb --via cc {corpus} --segment word --out {data}")
    start, played = (tmp_path / name / "checkpoint_last.pt" for name in ("start", "played"))
    train(data, start.parent, f"{TRANSFORMER} {SUPERVISED} {schedule(600)}", VIA)
    game = f"--criterion dual_reinforce --dual-alpha 0 --dual-k 2 --warm-start {start}"
    train(data, played.parent, f"{TRANSFORMER} {game} {schedule(150)}", VIA)

    def bleu(checkpoint, direction):
        flags = f"{data} {TASK} -s {direction.source} -t {direction.target} --path {checkpoint}"
        output = fairseq("generate", f"{flags} --bpe dual --cpu --beam 1 --max-len-b 20")
        return corpus_bleu(generated(output), [generated(output, "T")]).score

    gains = [bleu(played, d) - bleu(start, d) for d in LOOP.directions]
    assert min(gains) > 5

    dual(f"export {data} --path {played} -s cc -t aa --out {tmp_path}/model")
    sources, wanted = (
        (data / f"text/test.cc-aa.{x}").read_text().splitlines() for x in ("cc", "aa")
    )
    found = fairseq_dual.load(tmp_path / "model").translate(sources, "cc", "aa")
    assert corpus_bleu(found, [wanted]).score > bleu(start, Direction("cc", "aa")) + 5
    with pytest.raises(UserError, match="give --via-lm"):
        train(data, tmp_path / "no", f"{TRANSFORMER} --criterion dual_reinforce --via-lm a,b", VIA)
