#!/usr/bin/env bash
# gpu.sh DATA -s LANG -t LANG: the GPU's tests and benchmarks. Further options go to speed.py.
# To try it without a GPU, add --models small.
set -euo pipefail
source "$(dirname "$0")/../examples/environment.sh"
install dev
bf16=()
! nvidia-smi -L &>/dev/null || bf16=(--bf16) # it crawls on most CPUs
pytest -q -n auto --maxprocesses 8 -m gpu -k "not is_not_captured" "$root/tests"
# A failed capture may leave its process's CUDA state unfit for the other tests.
pytest -q -m gpu -k is_not_captured "$root/tests/models"
python "$root/benchmarks/speed.py" --models base --seconds 10 "${bf16[@]}" "$@"
python "$root/benchmarks/soft_speed.py" "${bf16[@]}"
echo "All this took $SECONDS s."
