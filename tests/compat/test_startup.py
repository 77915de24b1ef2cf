"""fairseq's commands start, and read their flags rightly, on this Python and torch."""

import subprocess
import sys

from commands import PLUGIN
from fairseq import options

import fairseq_dual.plugin  # noqa: F401


def test_an_optional_flag_has_its_type():
    flags = f"data {PLUGIN} --task dual_translation --max-tokens 12 --pseudo-share 0.5"
    args = options.parse_args_and_arch(options.get_generation_parser(), flags.split())
    assert (args.max_tokens, args.pseudo_share, args.batch_size) == (12, 0.5, None)


def test_python_starts_without_loading_any_of_it():
    code = "import sys; print({'torch', 'fairseq', 'fairseq_dual'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
