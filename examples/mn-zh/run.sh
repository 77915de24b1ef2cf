#!/usr/bin/env bash
# From nothing to a table of BLEU for both directions. README.md beside this file has the details.
set -euo pipefail
out=runs/mn-zh
source "$(dirname "$0")/../options.sh"

prepare prepare
language_models
supervise baseline "$baseline_schedule" $from_scratch
evaluate baseline "${judges[@]}"

last=baseline
if has_monolingual_text; then
  back_translate annealed $annealing
  evaluate annealed "${judges[@]}"
  last=annealed
fi

play dual "$last" "${judges[@]}"
evaluate dual "${judges[@]}"
report
