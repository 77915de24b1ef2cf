#!/usr/bin/env bash
# The ablation on Multi30k. README.md beside this file has the details.
set -euo pipefail
here=$(dirname "$0")
out=runs/multi30k copy=() others=()
while (($#)); do
  case $1:${2+given} in
    --out:given) out=$2 && shift ;;
    --copy:given) copy=(--copy "$2") && shift ;;
    -h:* | --help:*) echo "usage: $0 [--out RUN] [--copy FOLDER] [options of ablation.sh]" && exit ;;
    *) others+=("$1") ;;
  esac
  shift
done
source "$here/../environment.sh"
install recipe

corpus=${out%/}.corpus
[[ -d $corpus ]] || python "$here/split.py" --out "$corpus" ${copy[@]+"${copy[@]}"}
exec "$here/../mn-zh/ablation.sh" --out "$out" --preset "$here/preset.sh" -s de -t en \
  --train "$corpus/train" --valid "$corpus/valid" --test "$corpus/test" --mono "$corpus/mono" \
  --full "$corpus/full" --tokenize none ${others[@]+"${others[@]}"}
