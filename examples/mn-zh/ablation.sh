#!/usr/bin/env bash
# What each part of the system adds, beside controls that have as many updates.
exec "$(dirname "$0")/run.sh" --experiment ablation --out runs/ablation "$@"
