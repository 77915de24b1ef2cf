"""What each architecture learns from: its losses, their schedule, and rough transfers."""
