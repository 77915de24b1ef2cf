#!/usr/bin/env bash
# What each part of the system adds, beside controls that have as many updates.
set -euo pipefail
out=runs/ablation own_options="[--seeds N] [--full PREFIX]"
source "$(dirname "$0")/../options.sh"

prepare prepare
has_monolingual_text || refuse "the ablation needs monolingual text: give --mono, and another --out"
language_models

read -r updates rate saves _ <<<"$annealed_schedule"
further=$((rounds * updates + ${dual_schedule%% *}))
fixed_mix=$(sed -E 's/--anneal-(epochs|step)[ =][^ ]+//' <<<"$annealing")

# system STEP NAME ARGUMENT...: evaluated at once, which frees its checkpoints' disk.
system() {
  "$@"
  evaluate "$2" "${judges[@]}"
}

for ((seed = 1; seed <= seeds; seed++)); do
  ((seed == 1)) || systems=$out/seed$seed
  system supervise baseline "$baseline_schedule" $from_scratch

  system back_translate annealed $annealing
  system play dual annealed "${judges[@]}"
  system play online annealed --policy-weight 0 --dual-k 1 $online
  system play no-policy annealed "${judges[@]}" --policy-weight 0

  system back_translate fixed-mix $fixed_mix --anneal-step 0
  system play unrefined fixed-mix "${judges[@]}"
  system supervise supervised "$further $rate $((2 * saves))" $from_scratch \
    --warm-start "$systems/baseline/checkpoint_best.pt"

  stage reranked translate_test_set "$systems/dual/model" "$systems/reranked" --rerank --beam 8
done

if [[ -n $full ]]; then
  data=$out/ceiling/data systems=$out seed=1
  [[ -d $data ]] || rm -f "$out/settings.ceiling"
  remember "$out/settings.ceiling" "$(checksums --full "$full")"
  prepare prepare-ceiling --train "$full"
  read -r updates rate saves _ <<<"$baseline_schedule"
  supervise ceiling "$((updates + further)) $rate $saves"
  evaluate ceiling
fi
report
