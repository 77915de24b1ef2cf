"""The paper's language model and recurrent translator."""

import subprocess
import sys
from argparse import Namespace

import pytest
import tiny
import torch
from commands import PLUGIN, SUPERVISED, dual, logged, schedule, train
from torch.testing import assert_close

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import UserError
from fairseq_dual.models.elmo import Elmo, ElmoConfig
from fairseq_dual.models.scoring import score

ELMO = "--arch elmo_lm --decoder-embed-dim 16 --decoder-hidden-size 32"
LM_TASK = f"{PLUGIN} --task language_modeling"


def test_elmo_is_the_mean_of_two_language_models_that_read_opposite_ways():
    torch.manual_seed(0)
    cfg = ElmoConfig(decoder_embed_dim=8, decoder_hidden_size=12)
    cfg.sample_break_mode, cfg.add_bos_token = "eos", False
    model = Elmo.build_model(cfg, Namespace(target_dictionary=tiny.dictionary())).eval()
    decoder, sentences = model.decoder, [*tiny.sentences(7), torch.tensor([2])]

    def one_way(way, words):
        tokens = torch.tensor([2, *words, 2])
        hidden, _ = decoder.lstms[way](decoder.embed_tokens(tokens[:-1]) * 8**0.5)
        logits = decoder.projections[way](hidden) @ decoder.embed_tokens.weight.T
        return -torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="sum")

    rows = [sentence[:-1].tolist() for sentence in sentences]
    wanted = torch.stack([(one_way(0, words) + one_way(1, words[::-1])) / 2 for words in rows])
    assert_close(score(model, None, Sentences.from_list(sentences, group=2)).log_probs, wanted)
    assert_close(torch.stack([tiny.plain_log_prob(model, None, s) for s in sentences]), wanted)


@pytest.mark.slow
def test_elmo_and_rnnsearch_train_play_and_export(data, tmp_path):
    flags = f"{ELMO} --sample-break-mode eos --lr 0.02 {schedule(80)}"
    output = train(data / "lm.aa", tmp_path / "lm", flags, LM_TASK)
    # A word is one of 16, so a model that saw the word it predicts would do better than this.
    assert 3 < logged(output, "valid")[-1]["loss"] < 5.5
    train(data / "lm.bb", tmp_path / "lm.bb", f"{flags} --max-update 1", LM_TASK)

    model = (
        "--arch rnnsearch --encoder-embed-dim 32 --decoder-embed-dim 32 --decoder-out-embed-dim 32"
    )
    output = train(data, tmp_path / "start", f"{model} {SUPERVISED} --lr 0.02 {schedule(100)}")
    assert "bidirectional=True" in output
    lms = f"--source-lm {tmp_path}/lm/checkpoint_last.pt"
    lms += f" --target-lm {tmp_path}/lm.bb/checkpoint_last.pt"
    game = f"--criterion dual_reinforce --warm-start {tmp_path}/start/checkpoint_last.pt {lms}"
    output = train(data, tmp_path / "game", f"{model} {game} --max-update 1 --no-eval-bleu")
    # A blind guess among the dictionary's symbols would give less than -5.6.
    assert -5 < logged(output, "train")[0]["r1_bb-aa"] < -1

    folder = tmp_path / "model"
    dual(f"export {data} --path {tmp_path}/game/checkpoint_last.pt --out {folder}")
    assert dual(f"translate {folder} -s bb -t aa --rerank", "pak wek pik\n")[0] in "bd"
    code = (
        "import sys, fairseq.models.lstm as m; m.LSTMModel.from_pretrained(sys.argv[1], 'aa-bb.pt')"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True)


def test_elmo_refuses_text_in_blocks(data, tmp_path):
    with pytest.raises(UserError, match="give --sample-break-mode eos"):
        train(data / "lm.aa", tmp_path, ELMO, LM_TASK)
