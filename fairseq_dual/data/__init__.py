"""Data folders, batches, and the streams that fill them."""
