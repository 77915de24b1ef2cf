"""Scoring translations. Nothing here imports torch."""
