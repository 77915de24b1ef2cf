# Sourced by the recipes: reads their options and the preset, and installs what they need.
# A recipe sets $out first, and may name further options in $own_options.

source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"
source "$root/examples/stages.sh"

usage="usage: $0 [--out RUN] [--preset small|medium|paper|FILE] [-s LANG -t LANG]
          [--train PREFIX --valid PREFIX --test PREFIX [--mono PREFIX]]
          [--arch transformer|rnnsearch] [--rounds N] [--tokenize NAME] ${own_options-}"

preset=small s=mn t=zh arch=transformer given_rounds='' tokenize='' seeds=1 full='' corpus=()
while (($#)); do
  [[ $1 != -h && $1 != --help ]] || { echo "$usage" && exit; }
  [[ $usage == *[\[\ ]"$1 "* && $# -gt 1 ]] || refuse "$usage"
  case $1 in
    --out) out=$2 ;;
    --preset) preset=$2 ;;
    -s) s=${2//-/_} ;; # as `prepare` names zh-CN
    -t) t=${2//-/_} ;;
    --arch) arch=$2 ;;
    --rounds) given_rounds=$2 ;;
    --tokenize) tokenize=$2 ;;
    --seeds) seeds=$2 ;;
    --full) full=$2 ;;
    --train | --valid | --test | --mono) corpus+=("$1" "$2") ;;
    *) refuse "$usage" ;;
  esac
  shift 2
done
for flag in --train --valid --test; do
  [[ -z ${corpus[*]-} || " ${corpus[*]} " == *" $flag "* ]] || refuse "give $flag too"
done
[[ -f $preset ]] || preset=$root/examples/mn-zh/$preset.sh
[[ -f $preset ]] || refuse "--preset: there is no file $preset"

# What a preset need not say.
rounds=1 disk_gb=0 backtranslation='' from_scratch='' online='' rnnsearch="--arch rnnsearch"
source "$preset"
rounds=${given_rounds:-$rounds}
[[ $rounds =~ ^[1-9][0-9]*$ ]] || refuse "--rounds takes a whole number above 0"
[[ $seeds =~ ^[1-9][0-9]*$ ]] || refuse "--seeds takes a whole number above 0"
[[ $tokenize =~ ^(|13a|intl|zh|char|none)$ ]] || refuse "--tokenize takes 13a, intl, zh, char or none"
case $arch in
  transformer) ;;
  rnnsearch) translator=$rnnsearch ;;
  *) refuse "--arch takes transformer or rnnsearch" ;;
esac

install recipe
start "$s-$t" "$(checksums ${corpus[@]+"${corpus[@]}"})" "$preparation" "$translator" \
  "$language_model" "$supervised" "$from_scratch" "$rounds" "$backtranslation" "$annealing" \
  "$game" "$online" "$decoding" "$averaged" \
  "$baseline_schedule" "$lm_schedule" "$annealed_schedule" "$dual_schedule"
require_disk "$disk_gb"

if [[ -z ${corpus[*]-} ]]; then
  stage corpus into "$out/corpus" python "$root/examples/mn-zh/build_corpus.py"
  for part in train valid test mono; do corpus+=("--$part" "$out/corpus/$part"); done
fi
