# Sourced by the recipes: the steps that they are made of. They use the variables of options.sh
# and the preset. Systems are trained on $data with $seed, each into a folder of $systems.

refuse() {
  echo "$1" >&2
  exit 2
}

# start TEXT...: claims $out for these settings.
start() {
  [[ -e $out/settings || -z $(ls -A "$out" 2>/dev/null) ]] ||
    refuse "$out holds other files: choose another --out"
  mkdir -p "$out"
  # A run that failed before it made anything may be given other settings.
  [[ -n $(ls "$out/done" 2>/dev/null) || -d $out/data ]] || rm -f "$out/settings"
  remember "$out/settings" "$@"
  data=$out/data systems=$out seed=1
  local hardware
  hardware=$(python "$root/examples/hardware.py")
  read -r gpus precision <<<"$hardware"
  gpu_precision=${precision/--bf16-autocast/}
}

# require_disk GB: what $out holds already counts toward it.
require_disk() {
  local free held
  free=$(df -Pk "$out" | awk 'END { print $4 }') held=$(du -sk "$out" | cut -f1)
  (((free + held) / 1000000 >= $1)) ||
    refuse "this preset needs $1 GB, and $out has room for $(((free + held) / 1000000)): choose another --out"
}

# remember FILE TEXT...: stops if the file holds other text, as stages made then would be stale.
remember() {
  local settings
  settings=$(printf '%s\n' "${@:2}")
  [[ ! -s $1 || $(<"$1") == "$settings" ]] ||
    refuse "$out was started with another corpus or other settings: choose another --out"
  [[ -s $1 ]] || echo "$settings" >"$1"
}

# checksums FLAG PREFIX...: of the files that each prefix names.
checksums() {
  while (($#)); do
    echo "$1 $({ cat "$2" "$2".* 2>/dev/null || true; } | cksum)"
    shift 2
  done
}

# stage NAME COMMAND...: runs the command unless it has finished before.
stage() {
  local marker=$systems/done/$1 started=$SECONDS
  if [[ -e $marker ]]; then
    echo "== $1: finished before"
    return
  fi
  echo "== $1"
  mkdir -p "$systems/done"
  "${@:2}"
  touch "$marker"
  echo "   took $((SECONDS - started)) s"
}

# into FOLDER COMMAND...: for commands whose --out appears only once it is whole.
into() {
  [[ -d $1 ]] || "${@:2}" --out "$1"
}

# prepare NAME FLAG...: makes $data.
prepare() {
  stage "$1" into "$data" fairseq-dual prepare -s "$s" -t "$t" "${corpus[@]}" $preparation "${@:2}"
}

# among_gpus FLAG...: divides --max-tokens, so that a schedule means the same on any number of GPUs.
among_gpus() {
  local tokens=0 used
  [[ $* != *--distributed-world-size* ]] || return 0
  [[ ! $* =~ .*--max-tokens[\ =]([0-9]+) ]] || tokens=${BASH_REMATCH[1]}
  # Each must have room for the longest sentence's hypotheses.
  used=$((tokens / 1000 < gpus ? tokens / 1000 : gpus))
  if ((used > 1)); then
    echo "--distributed-world-size $used --max-tokens $((tokens / used))"
  else
    echo "--distributed-world-size 1"
  fi
}

# train FOLDER DATA FLAG...: an interrupted run resumes from its last checkpoint.
train() {
  mkdir -p "$1"
  fairseq-train "${@:2}" $(among_gpus "${@:2}") \
    --user-dir "$root/fairseq_dual" --save-dir "$1" --seed "$seed" \
    --optimizer fused_adam --adam-betas '(0.9, 0.98)' --clip-norm 1 \
    --lr-scheduler polynomial_decay --no-epoch-checkpoints --validate-interval 1000000 \
    --save-interval 1000000 --log-format json --tensorboard-logdir "$1/tensorboard" 2>&1 |
    tee -a "$1/train.log" | python "$root/examples/progress.py" ||
    { tail -n 5 "$1/train.log" >&2 && exit 1; }
}

# schedule UPDATES RATE SAVES [WARM-UP]: warm up, by default for a tenth, then decay to zero.
schedule() {
  echo "--max-update $1 --total-num-update $1 --warmup-updates ${4:-$(($1 / 10))} --lr $2" \
    "--save-interval-updates $(($1 / $3)) --keep-interval-updates $averaged"
}

# drop_numbered FOLDER: these checkpoints are kept only to be averaged.
drop_numbered() {
  rm -f "$1"/checkpoint_[0-9]*.pt
}

language_models() {
  for lang in "$s" "$t"; do
    stage "language-model-$lang" train "$out/lm.$lang" "$data/lm.$lang" --task language_modeling \
      --sample-break-mode eos $language_model $gpu_precision $(schedule $lm_schedule)
    drop_numbered "$out/lm.$lang"
  done
  judges=(--source-lm "$out/lm.$s/checkpoint_best.pt" --target-lm "$out/lm.$t/checkpoint_best.pt")
}

# translators NAME FLAG...
translators() {
  stage "$1" train "$systems/$1" "$data" --task dual_translation -s "$s" -t "$t" $translator \
    $precision --label-smoothing 0.1 --best-checkpoint-metric bleu \
    --maximize-best-checkpoint-metric "${@:2}"
}

# supervise NAME SCHEDULE FLAG...
supervise() {
  translators "$1" --criterion label_smoothed_cross_entropy $supervised $(schedule $2) "${@:3}"
}

has_monolingual_text() {
  local files=("$data"/train.*-None.*.bin)
  [[ -e ${files[0]} ]]
}

# back_translate NAME FLAG...: each round translates with the last one's models, and trains them on.
back_translate() {
  local last=baseline name pseudo round
  for ((round = 1; round <= rounds; round++)); do
    name=$1.round$round pseudo=pseudo.$last
    ((round < rounds)) || name=$1
    stage "$pseudo" into "$systems/$pseudo" fairseq-dual backtranslate "$data" --seed "$seed" \
      --path "$systems/$last/checkpoint_best.pt" $backtranslation $gpu_precision
    supervise "$name" "$annealed_schedule" --warm-start "$systems/$last/checkpoint_best.pt" \
      --pseudo-data "$systems/$pseudo" "${@:2}"
    ((round == rounds)) || drop_numbered "$systems/$name"
    last=$name
  done
}

# play NAME START FLAG...
play() {
  translators "$1" --criterion dual_reinforce --warm-start "$systems/$2/checkpoint_best.pt" \
    $game $(schedule $dual_schedule) "${@:3}"
}

# evaluate NAME FLAG...: exports the system with these flags, and translates the test set.
evaluate() {
  stage "evaluate-$1" export_and_translate "$systems/$1" "${@:2}"
}

export_and_translate() {
  local checkpoints=("$1/checkpoint_best.pt")
  # fairseq numbers no checkpoint at the end of an epoch, so a short run may have none.
  ((averaged == 1)) || checkpoints=("$1"/checkpoint_[0-9]*.pt)
  [[ -e ${checkpoints[0]} ]] || checkpoints=("$1/checkpoint_best.pt")
  into "$1/model" fairseq-dual export "$data" --path "${checkpoints[@]}" "${@:2}"
  drop_numbered "$1"
  translate_test_set "$1/model" "$1"
}

# translate_test_set MODEL FOLDER FLAG...
translate_test_set() {
  local from to
  mkdir -p "$2"
  for from in "$s" "$t"; do
    [[ $from == "$s" ]] && to=$t || to=$s
    fairseq-dual translate "$1" -s "$from" -t "$to" $decoding $gpu_precision "${@:3}" \
      <"$out/data/text/test.$from" >"$2/unfinished"
    mv "$2/unfinished" "$2/test.$from-$to"
  done
}

report() {
  echo
  fairseq-dual report "$out" ${tokenize:+--tokenize "$tokenize"}
  if [[ -d $out/corpus ]]; then
    echo "So small a corpus shows the pipeline, not the method's gain. Its sources: $out/corpus/CREDITS"
  fi
}
