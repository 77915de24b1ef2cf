"""The one place that knows how builds of fairseq, torch and NumPy differ, and mends them."""

from fairseq_dual.compat import batching, generation, loading, saving, training  # noqa: F401
