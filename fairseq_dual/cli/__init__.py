"""The `fairseq-dual` command: parse arguments, call below, print."""
