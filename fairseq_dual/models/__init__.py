"""Translators and language models, and scoring with them."""
