"""Batches, datasets and the schedules that mix them."""
