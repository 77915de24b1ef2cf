"""Dual learning and annealed back-translation for fairseq."""

import sys

# `--user-dir` imports this package from inside fairseq. The text commands import it without,
# and must not wait for torch.
if "fairseq" in sys.modules:
    import fairseq_dual.plugin  # noqa: F401
