"""One small run on the generated languages, shared by the tests that need trained models."""

import commands
import fairseq  # noqa: F401  (first, so that importing the package registers the plugin)
import languages
import pytest
import recorded
import scripted
import torch
from commands import PLUGIN, SUPERVISED, TASK, TRANSFORMER, dual, generated, schedule, train

from fairseq_dual.models import graphs


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="session")
def data(run):
    corpus = languages.write_corpus(run, pairs=140, monolingual=1500)
    dual(f"prepare -s aa -t bb {corpus} --segment word --out {run}/data")
    return run / "data"


@pytest.fixture(scope="session")
def baseline(data, run):
    train(data, run / "baseline", f"{TRANSFORMER} {SUPERVISED} {schedule(600)}")
    return run / "baseline/checkpoint_last.pt"


@pytest.fixture(scope="session")
def lms(data, run):
    """The flags that name both language models, trained by stock fairseq."""
    for lang in ("aa", "bb"):
        train(
            data / f"lm.{lang}",
            run / f"lm.{lang}",
            "--arch transformer_lm --decoder-layers 1 --decoder-embed-dim 16 --max-update 50 "
            "--decoder-input-dim 16 --decoder-output-dim 16 --decoder-ffn-embed-dim 32",
            task=f"{PLUGIN} --task language_modeling --sample-break-mode eos",
        )
    return f"--source-lm {run}/lm.aa/checkpoint_last.pt --target-lm {run}/lm.bb/checkpoint_last.pt"


@pytest.fixture(scope="session")
def game(baseline, lms):
    """The flags of a dual run."""
    return f"{TRANSFORMER} --criterion dual_reinforce --warm-start {baseline} {lms}"


@pytest.fixture(scope="session")
def pseudo(data, baseline, run):
    dual(f"backtranslate {data} --path {baseline} --out {run}/pseudo")
    return run / "pseudo"


@pytest.fixture(scope="session")
def exported(data, baseline, lms, run):
    dual(f"export {data} --path {baseline} {lms} --out {run}/exported")
    return (run / "exported").rename(run / "moved")


@pytest.fixture(scope="session")
def sources(data):
    return (data / "text/test.aa").read_text().splitlines()


@pytest.fixture(scope="session")
def plain_translations(data, baseline):
    """What `fairseq-generate` makes of the sources, with the length limit of `translate`."""
    flags = f"{data} {TASK} -s aa -t bb --path {baseline} --beam 4 --bpe dual --cpu"
    flags += " --batch-size 1 --max-len-a 2 --max-len-b 10"
    return generated(commands.fairseq("generate", flags))


@pytest.fixture(scope="session")
def cyrillic(tmp_path_factory):
    """A folder for `scripted.model`."""
    return scripted.prepare(tmp_path_factory.mktemp("cyrillic"))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    """Where graphs are replayed. On a CPU, a recording stands in for each."""
    if request.param == "cpu":
        monkeypatch.setattr("fairseq_dual.models.graphs.can_capture", lambda x: True)
        monkeypatch.setattr("fairseq_dual.models.graphs.Pool._record", recorded.record)
    return request.param


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def graphs_never_fail_unnoticed(request, monkeypatch):
    monkeypatch.setattr(graphs, "_failed", False)
    yield
    assert not graphs._failed or "is_not_used" in request.node.name
