#!/usr/bin/env bash
# From nothing to a table of BLEU for both directions. README.md beside this file has the details.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
usage="usage: $0 [--out RUN] [--preset small|paper|FILE] [-s LANG -t LANG]
          [--train PREFIX --valid PREFIX --test PREFIX [--mono PREFIX]]"

out=runs/mn-zh preset=small s=mn t=zh corpus=() prefixes=()
while (($#)); do
  [[ $1 != -h && $1 != --help ]] || { echo "$usage" && exit; }
  case $1:${2+given} in
    --out:given) out=$2 ;;
    --preset:given) preset=$2 ;;
    -s:given) s=$2 ;;
    -t:given) t=$2 ;;
    --train:given | --valid:given | --test:given | --mono:given) corpus+=("$1" "$2") prefixes+=("$2") ;;
    *) echo "$usage" >&2 && exit 2 ;;
  esac
  shift 2
done
for flag in --train --valid --test; do
  [[ -z ${corpus[*]-} || " ${corpus[*]} " == *" $flag "* ]] || { echo "give $flag too" >&2 && exit 2; }
done
[[ -f $preset ]] || preset=$here/$preset.sh
[[ -f $preset ]] || { echo "$usage" >&2 && exit 2; }

source "$here/../environment.sh"
source "$here/../stages.sh"
source "$preset"
install recipe

checksums=$(for prefix in ${prefixes[@]+"${prefixes[@]}"}; do
  cat "$prefix" "$prefix".* 2>/dev/null | cksum || true
done)
start "$s-$t" "$checksums" "$(grep -v '^#' "$preset")"

if [[ -z ${corpus[*]-} ]]; then
  stage corpus into "$out/corpus" python "$here/build_corpus.py"
  for part in train valid test mono; do corpus+=("--$part" "$out/corpus/$part"); done
fi
stage prepare into "$out/data" fairseq-dual prepare -s "$s" -t "$t" "${corpus[@]}" $preparation

stage baseline train_translators baseline --criterion label_smoothed_cross_entropy \
  $supervised $(schedule $baseline_schedule)
stage "language-model-$s" train_language_model "$s"
stage "language-model-$t" train_language_model "$t"
stages=(baseline)

if compgen -G "$out/data/train.*-None.*.bin" >/dev/null; then
  stage back-translation into "$out/pseudo" fairseq-dual backtranslate "$out/data" \
    --path "$out/baseline/checkpoint_best.pt" $gpu_precision
  stage annealed train_translators annealed --criterion label_smoothed_cross_entropy \
    --warm-start "$out/baseline/checkpoint_best.pt" --pseudo-data "$out/pseudo" $annealing \
    $supervised $(schedule $annealed_schedule)
  stages+=(annealed)
fi

stage dual train_translators dual --criterion dual_reinforce \
  --warm-start "$out/${stages[${#stages[@]} - 1]}/checkpoint_best.pt" \
  --source-lm "$out/lm.$s/checkpoint_best.pt" --target-lm "$out/lm.$t/checkpoint_best.pt" \
  $game $(schedule $dual_schedule)
stages+=(dual)

for name in "${stages[@]}"; do stage "evaluate-$name" evaluate "$name"; done
echo
python "$here/../results.py" "$out" "$s" "$t" "${stages[@]}" | tee "$out/results.md"
if [[ -d $out/corpus ]]; then
  echo "So small a corpus shows the pipeline, not the method's gain. Its sources: $out/corpus/CREDITS"
fi
