"""Checkpoints: reading them safely, checking, averaging and writing them."""
