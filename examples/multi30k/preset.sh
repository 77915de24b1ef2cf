# The medium preset, with a vocabulary for 5,000 captions.
source "$(dirname "${BASH_SOURCE[0]}")/../mn-zh/medium.sh"
preparation="--vocab-size 3000"
