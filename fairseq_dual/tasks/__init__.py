"""The task that fairseq registers, with the optimizer and `--bpe` that go with it."""
