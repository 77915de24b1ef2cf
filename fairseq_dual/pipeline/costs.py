"""First guesses at what work costs, beside 1 for a token of a supervised batch."""

# For a token of a batch.
LANGUAGE_MODEL = 0.45
GAME = 1.8

# For a token of the text's longer side.
VALIDATION = 1.2  # both ways
BACK_TRANSLATION = 0.7
TRANSLATION = 0.8
TUNING = 16.0
FILTERING = 0.7

# Seconds to start a command.
WITH_TORCH, WITHOUT_TORCH = 6.0, 1.5
REPORT = 5.0
