#!/usr/bin/env bash
# gpu.sh DATA -s LANG -t LANG: the GPU's tests and benchmarks.
# Further options go to speed.py.
set -euo pipefail
source "$(dirname "$0")/../examples/environment.sh"
install dev
pytest -q -m gpu "$root/tests"
python "$root/benchmarks/speed.py" --models base --seconds 10 --bf16 "$@"
python "$root/benchmarks/soft_speed.py" --bf16
