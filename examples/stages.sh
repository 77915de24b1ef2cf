# Sourced by the recipes: the steps that they are made of.
# They use $out, $s, $t and the variables of a preset.

# start TEXT...: claims $out for these settings. Stages made with others would be stale.
start() {
  local settings
  settings=$(printf '%s\n' "$@")
  if [[ -n $(ls "$out/done" 2>/dev/null) && $(<"$out/settings") != "$settings" ]]; then
    echo "$out was started with another corpus or other settings: choose another --out" >&2
    exit 1
  elif [[ ! -e $out/settings && -n $(ls -A "$out" 2>/dev/null) ]]; then
    echo "$out holds other files: choose another --out" >&2
    exit 1
  fi
  mkdir -p "$out/done"
  echo "$settings" >"$out/settings"
  precision=$(python "$root/examples/precision.py")
  gpu_precision=${precision/--bf16-autocast/}
}

# stage NAME COMMAND...: runs the command unless it has finished before.
stage() {
  local name=$1 started=$SECONDS
  if [[ -e $out/done/$name ]]; then
    echo "== $name: finished before"
    return
  fi
  echo "== $name"
  "${@:2}"
  touch "$out/done/$name"
  echo "   took $((SECONDS - started)) s"
}

# into FOLDER COMMAND...: for commands whose --out appears only once it is whole.
into() {
  [[ -d $1 ]] || "${@:2}" --out "$1"
}

# train NAME DATA FLAG...: an interrupted run resumes from its last checkpoint.
train() {
  local folder=$out/$1
  mkdir -p "$folder"
  fairseq-train "${@:2}" --user-dir "$root/fairseq_dual" --save-dir "$folder" \
    --optimizer fused_adam --adam-betas '(0.9, 0.98)' --clip-norm 1 \
    --lr-scheduler polynomial_decay --no-epoch-checkpoints --validate-interval 1000000 \
    --save-interval 1000000 --log-format json 2>&1 |
    tee -a "$folder/train.log" | python "$root/examples/progress.py" ||
    { tail -n 5 "$folder/train.log" >&2 && exit 1; }
}

# schedule UPDATES RATE SAVES: warm up for a tenth of the updates, then decay to zero.
schedule() {
  echo "--max-update $1 --total-num-update $1 --warmup-updates $(($1 / 10)) --lr $2" \
    "--save-interval-updates $(($1 / $3)) --keep-interval-updates $averaged"
}

train_language_model() {
  train "lm.$1" "$out/data/lm.$1" --task language_modeling --sample-break-mode eos \
    $language_model $gpu_precision $(schedule $lm_schedule)
}

# train_translators NAME FLAG...
train_translators() {
  train "$1" "$out/data" --task dual_translation -s "$s" -t "$t" $translator $precision \
    --label-smoothing 0.1 --best-checkpoint-metric bleu --maximize-best-checkpoint-metric "${@:2}"
}

# evaluate NAME: exports the stage's model, and translates the test set both ways with it.
evaluate() {
  local folder=$out/$1 checkpoints=("$out/$1/checkpoint_best.pt") from to
  ((averaged == 1)) || checkpoints=("$folder"/checkpoint_[0-9]*.pt)
  into "$folder/model" fairseq-dual export "$out/data" --path "${checkpoints[@]}" \
    --source-lm "$out/lm.$s/checkpoint_best.pt" --target-lm "$out/lm.$t/checkpoint_best.pt"
  rm -f "$folder"/checkpoint_[0-9]*.pt
  for direction in "$s-$t" "$t-$s"; do
    from=${direction%-*} to=${direction#*-}
    fairseq-dual translate "$folder/model" -s "$from" -t "$to" $decoding $gpu_precision \
      <"$out/data/text/test.$from" >"$folder/test.$direction"
  done
}
