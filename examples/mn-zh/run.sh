#!/usr/bin/env bash
# From nothing to a model and a table of BLEU. Options go to `fairseq-dual train`.
set -euo pipefail
here=$(dirname "$0")
source "$here/../environment.sh"
install recipe

defaults=(-s mn -t zh --out runs/mn-zh)
has --minutes "$@" || has --from "$@" || defaults+=(--preset small)
if ! has --train "$@" && ! has -h "$@" && ! has --help "$@"; then
  corpus=$(value_of --out "${defaults[@]}" "$@").corpus
  [[ -d $corpus ]] || python "$here/build_corpus.py" --out "$corpus"
  echo "So small a corpus shows the pipeline, not the method's gain. Its sources: $corpus/CREDITS" >&2
  for part in train valid test mono; do defaults+=("--$part" "$corpus/$part"); done
fi
exec fairseq-dual train "${defaults[@]}" "$@"
