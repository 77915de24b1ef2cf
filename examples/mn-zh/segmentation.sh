#!/usr/bin/env bash
# The baseline under each of the paper's four segmentations of -t, which is Chinese by default.
exec "$(dirname "$0")/run.sh" --experiment segmentation --out runs/segmentation "$@"
