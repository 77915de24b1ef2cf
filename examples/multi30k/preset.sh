# The medium preset, with a vocabulary for 5,000 captions.
source "$PRESETS/medium.sh"
preparation="--vocab-size 3000"
