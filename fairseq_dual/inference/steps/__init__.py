"""What happens to raw text before and after an engine. Nothing here imports torch."""
