"""Reading and segmenting text. Nothing here imports torch."""
