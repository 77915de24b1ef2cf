"""`fairseq-dual train`: it plans plain commands, runs them, and keeps the best model."""
