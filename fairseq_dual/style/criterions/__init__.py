"""What each architecture learns from: its losses, their schedule, and noise."""
