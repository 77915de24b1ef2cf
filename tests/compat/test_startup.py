"""fairseq's commands start, and read their flags rightly, on this Python and torch."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from commands import PLUGIN
from fairseq import options

import fairseq_dual.plugin  # noqa: F401


def test_an_optional_flag_has_its_type():
    flags = f"data {PLUGIN} --task dual_translation --max-tokens 12 --pseudo-share 0.5"
    args = options.parse_args_and_arch(options.get_generation_parser(), flags.split())
    assert (args.max_tokens, args.pseudo_share, args.batch_size) == (12, 0.5, None)


@pytest.mark.skipif(not find_spec("_fairseq_dual_startup"), reason="needs an install")
@pytest.mark.parametrize(
    ("module", "given", "wanted"),
    [
        ("fairseq_cli", {}, "10000"),
        ("fairseq_dual.cli", {}, "10000"),
        ("fairseq_dual", {}, "None"),
        ("fairseq_cli", {"GOMP_SPINCOUNT": "7"}, "7"),
        ("fairseq_cli", {"OMP_WAIT_POLICY": "active"}, "None"),
    ],
)
def test_only_commands_have_their_threads_spin_less(module, given, wanted):
    code = f"import os, {module}; print(os.environ.get('GOMP_SPINCOUNT'))"
    others = {name: x for name, x in os.environ.items() if "OMP_" not in name}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=others | given)
        == f"{wanted}\n".encode()
    )


def test_python_starts_without_loading_any_of_it():
    code = "import sys; print({'torch', 'fairseq', 'fairseq_dual'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
