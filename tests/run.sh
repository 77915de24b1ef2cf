#!/usr/bin/env bash
# Installs what the tests need, and runs them. Arguments go to pytest: -m "" adds the slow.
set -euo pipefail
source "$(dirname "$0")/../examples/environment.sh"
install dev
cd "$root"
# Tiny models gain more from a process for each core than from threads.
OMP_NUM_THREADS=1 exec pytest -n auto --maxprocesses 4 --dist loadfile -m "not slow" "$@"
