#!/usr/bin/env bash
# The baseline under each of the paper's four segmentations of -t, which is Chinese by default.
set -euo pipefail
out=runs/segmentation
source "$(dirname "$0")/../options.sh"

prepare prepare # for the test set's text
for method in char word bpe word+bpe; do
  data=$out/$method/data
  prepare "prepare-$method" --segment "$t=$method"
  supervise "$method" "$baseline_schedule" $from_scratch
  evaluate "$method"
done
report
