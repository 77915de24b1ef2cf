"""Dual learning and annealed back-translation: `--task dual_translation`."""
