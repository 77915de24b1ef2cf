"""`--share-directions`"""

import pytest
import tiny
import torch
from commands import (
    PLUGIN,
    SUPERVISED,
    TASK,
    TRANSFORMER,
    dual,
    fairseq,
    generated,
    logged,
    schedule,
    train,
    weights,
)
from released import GAINS
from torch.testing import assert_close

from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError
from fairseq_dual.models.sharing import share_weights

FLAGS = f"{TRANSFORMER} {SUPERVISED} {GAINS}"


@pytest.fixture(scope="module")
def shared(data, run):
    output = train(data, run / "shared", f"{FLAGS} --lr 0.01 {schedule(500)}")
    assert logged(output, "valid")[-1]["bleu"] > 30
    return run / "shared/checkpoint_last.pt"


@pytest.mark.parametrize("name", ["learned positions", "lstm", "narrowed lstm"])
def test_layers_are_one_and_embeddings_belong_to_a_language(name):
    f, g = tiny.translator(name), tiny.translator(name, 1)
    share_weights({Direction("a", "b"): f, Direction("b", "a"): g})
    assert f.encoder.embed_tokens.weight is g.decoder.embed_tokens.weight
    assert f.decoder.embed_tokens.weight is g.encoder.embed_tokens.weight
    assert f.encoder.embed_tokens.weight is not f.decoder.embed_tokens.weight
    own = set(f.parameters()) - set(g.parameters())
    assert {len(x) for x in own} <= {len(tiny.dictionary())}  # an output layer
    source, target = tiny.sentences(2)
    tiny.plain_log_prob(g, source, target).backward()
    assert all(x.grad is not None for x in g.parameters())


def test_stock_checkpoints_come_out(data, shared, tmp_path):
    dual(f"export {data} --path {shared} --tune-lines 20 --tune-once --out {tmp_path}/model")
    flags = f"{data} -s bb -t aa --cpu --beam 2"
    stock = fairseq("generate", f"{flags} {PLUGIN} --path {tmp_path}/model/bb-aa.pt")
    assert generated(stock) == generated(fairseq("generate", f"{flags} {TASK} --path {shared}"))


def test_a_resumed_game_ends_with_the_same_weights(data, shared, lms, tmp_path):
    flags = f"{TRANSFORMER} {GAINS} --criterion dual_reinforce {lms} --warm-start {shared}"
    for name, updates in (("whole", 4), ("parts", 2), ("parts", 4)):
        train(data, tmp_path / name, f"{flags} --disable-validation --max-update {updates}")
    whole, parts = (weights(tmp_path / name / "checkpoint_last.pt") for name in ("whole", "parts"))
    assert_close(parts, whole, atol=0, rtol=0)
    name = "decoder.layers.0.fc1.weight"
    assert torch.equal(whole[f"translators.aa-bb.{name}"], whole[f"translators.bb-aa.{name}"])


@pytest.mark.parametrize("start", ["--warm-start", "--finetune-from-model", "--restore-file"])
def test_two_translators_are_not_loaded_into_one(data, baseline, tmp_path, start):
    with pytest.raises(UserError, match="leave out --share-directions"):
        train(data, tmp_path, f"{FLAGS} {start} {baseline} --max-update 1")


def test_generation_does_not_load_two_translators_into_one(data, baseline):
    flags = f"{data} {TASK} -s aa -t bb --cpu --path {baseline} --share-directions"
    with pytest.raises(UserError, match="leave out --share-directions"):
        fairseq("generate", flags)
