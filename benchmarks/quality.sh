#!/usr/bin/env bash
# What the dual game adds to its warm start, beside two controls with as many updates.
# usage: quality.sh CORPUS SOURCE TARGET OUT [PREPARE-FLAG...]
# CORPUS holds train, valid, test and mono files for both languages.
# ROUNDS=2 plays both games for a second round. TOKENIZE overrides the BLEU tokenizer.
set -euo pipefail
corpus=$1 s=$2 t=$3 out=$4
plugin="--user-dir $(dirname "$0")/../fairseq_dual"

# train NAME UPDATES FLAG...
train() {
  fairseq-train "${@:3}" $plugin --save-dir "$out/$1" --max-update "$2" --total-num-update "$2" \
    --lr-scheduler polynomial_decay --adam-betas '(0.9,0.98)' --clip-norm 1 --num-workers 0 \
    --no-epoch-checkpoints --log-format simple >"$out/$1.log" 2>&1
}

translators() {
  train "$1" "$2" "$out/data" --task dual_translation -s "$s" -t "$t" --arch transformer \
    --{encoder,decoder}-{layers=2,embed-dim=128,ffn-embed-dim=512,attention-heads=4,normalize-before} \
    --share-decoder-input-output-embed --optimizer fused_adam --label-smoothing 0.1 \
    --best-checkpoint-metric bleu --maximize-best-checkpoint-metric --max-tokens-valid 4000 "${@:3}"
}

# continued NAME UPDATES START FLAG...
continued() {
  translators "$1" "$2" --warm-start "$out/$3/checkpoint_best.pt" --dropout 0.2 --lr 0.002 \
    --warmup-updates 50 --{validate,save}-interval=1000 --save-interval-updates $(($2 / 4)) "${@:4}"
}

fairseq-dual prepare -s "$s" -t "$t" --train "$corpus/train" --valid "$corpus/valid" \
  --test "$corpus/test" --mono "$corpus/mono" --out "$out/data" "${@:5}"
for lang in "$s" "$t"; do
  train "lm.$lang" 1000 "$out/data/lm.$lang" --task language_modeling --sample-break-mode eos \
    --arch transformer_lm --decoder-{layers=2,embed-dim=128,input-dim=128,output-dim=128} \
    --decoder-{ffn-embed-dim=512,attention-heads=4} --share-decoder-input-output-embed \
    --dropout 0.1 --optimizer adam --lr 0.004 --warmup-updates 100 --max-tokens 2000
done
lms=(--source-lm "$out/lm.$s/checkpoint_best.pt" --target-lm "$out/lm.$t/checkpoint_best.pt")

supervised=(--criterion label_smoothed_cross_entropy --max-tokens 1500)
translators baseline 2400 "${supervised[@]}" --dropout 0.3 --lr 0.004 --warmup-updates 200 \
  --{validate,save}-interval=8
# A played sentence counts K times against --max-tokens, so both games see as many.
online=(--criterion dual_reinforce --policy-weight 0 --dual-k 1 --max-tokens 750)
dual=(--criterion dual_reinforce "${lms[@]}" --max-tokens 3000)
continued supervised 800 baseline "${supervised[@]}"
continued online 800 baseline "${online[@]}"
continued dual 800 baseline "${dual[@]}"
names=(baseline supervised online dual)
if [[ ${ROUNDS-1} == 2 ]]; then
  continued online2 1000 online "${online[@]}" --seed 2
  continued dual2 1000 dual "${dual[@]}" --seed 2
  names+=(online2 dual2)
fi

for name in "${names[@]}"; do
  fairseq-dual export "$out/data" --path "$out/$name/checkpoint_best.pt" "${lms[@]}" --out "$out/$name/model"
  for direction in "$s-$t" "$t-$s"; do
    from=${direction%-*} to=${direction#*-}
    for rerank in "" $([[ $name != dual* ]] || echo --rerank); do
      echo "== $name $direction $rerank"
      fairseq-dual translate "$out/$name/model" -s "$from" -t "$to" $rerank <"$corpus/test.$from" |
        fairseq-dual score - "$corpus/test.$to" -l "$to" ${TOKENIZE:+--tokenize "$TOKENIZE"}
    done
  done
done
