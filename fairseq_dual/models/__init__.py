"""Translators and language models: running, scoring and loading them."""
