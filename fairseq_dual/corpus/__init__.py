"""Raw corpora to a data folder. Nothing here imports torch."""
