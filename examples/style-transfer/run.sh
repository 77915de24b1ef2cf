#!/usr/bin/env bash
# From unaligned files to a table of scores. README.md beside this file has the details.
set -euo pipefail
here=$(dirname "$0")
source "$here/../environment.sh"
source "$root/examples/stages.sh"

usage="usage: $0 --styles A,B --train PREFIX --valid PREFIX --test PREFIX
          [--out RUN] [--preset small|paper|FILE] [--systems NAME,...]"
out=runs/style-transfer preset=small names=multi-class styles='' corpus=()
while (($#)); do
  [[ $1 != -h && $1 != --help ]] || { echo "$usage" && exit; }
  case $1:${2+given} in
    --styles:given) styles=$2 ;;
    --train:given | --valid:given | --test:given) corpus+=("$1" "$2") ;;
    --out:given) out=$2 ;;
    --preset:given) preset=$2 ;;
    --systems:given) names=$2 ;;
    *) refuse "$usage" ;;
  esac
  shift 2
done
[[ $styles && ${#corpus[@]} == 6 ]] || refuse "$usage"
[[ -f $preset ]] || preset=$here/$preset.sh
[[ -f $preset ]] || refuse "--preset: there is no file $preset"
averaged=1
source "$preset"

transformer="--arch style_transformer --criterion style_transfer $transformer"
declare -A flags=(
  [multi-class]="$transformer $turns $(schedule $turns_schedule)"
  [conditional]="$transformer $turns $(schedule $turns_schedule) --discriminator conditional"
  [warm-up]="$transformer $turns $(schedule $turns_schedule) --pretrain-updates 1000000000"
  [as-published]="$transformer $published $(schedule $published_schedule)
    --phrase-swaps 0 --no-straight-through"
  [cross-alignment]="--arch cross_alignment --criterion cross_alignment $cross_alignment
    $(schedule $cross_alignment_schedule)"
)
for name in ${names//,/ }; do
  [[ ${flags[$name]-} ]] || refuse "--systems takes some of: ${!flags[*]}"
done

install recipe
start "$styles" "$(checksums "${corpus[@]}")" "$(cksum <"$preset")"
stage prepare into "$data" fairseq-dual prepare --styles "$styles" "${corpus[@]}" $preparation

# rewrite FOLDER: the test set, in every direction.
rewrite() {
  into "$1/model" fairseq-dual export "$data" --path "$1/checkpoint_best.pt"
  for s in ${styles//,/ }; do
    for t in ${styles//,/ }; do
      [[ $s == "$t" ]] ||
        fairseq-dual translate "$1/model" -s "$s" -t "$t" <"$data/text/test.$s" >"$1/test.$s-$t"
    done
  done
}

outputs=()
for name in ${names//,/ }; do
  stage "$name" train "$out/$name" "$data" --task style_transfer --styles "$styles" \
    ${precision/--fp16/--amp} $batches ${flags[$name]}
  stage "rewrite-$name" rewrite "$out/$name"
  outputs+=("$out/$name/test")
done
stage language-model train "$out/lm" "$data/lm" --task language_modeling --sample-break-mode eos \
  $language_model $gpu_precision $(schedule $lm_schedule)
fairseq-dual evaluate "$data" "${outputs[@]}" --lm "$out/lm/checkpoint_best.pt" |
  tee "$out/scores.md"
