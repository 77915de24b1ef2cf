#!/usr/bin/env bash
# The ablation on Multi30k. --copy names a clone of the corpus; other options go to ablation.sh.
set -euo pipefail
here=$(dirname "$0")
source "$here/../environment.sh"
if has -h "$@" || has --help "$@"; then exec "$here/../mn-zh/ablation.sh" --help; fi
install recipe

copy=() options=(--out runs/multi30k)
while (($#)); do
  if [[ $1 == --copy ]]; then copy=("${@:1:2}") && shift; else options+=("$1"); fi
  shift
done
corpus=$(value_of --out "${options[@]}").corpus
[[ -d $corpus ]] || python "$here/split.py" --out "$corpus" ${copy[@]+"${copy[@]}"}
exec "$here/../mn-zh/ablation.sh" --preset "$here/preset.sh" -s de -t en --tokenize none \
  --train "$corpus/train" --valid "$corpus/valid" --test "$corpus/test" --mono "$corpus/mono" \
  --full "$corpus/full" "${options[@]}"
