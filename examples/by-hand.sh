#!/usr/bin/env bash
# by-hand.sh DATA SOURCE TARGET OUT: the method in plain commands, to copy and change.
# DATA is from `fairseq-dual prepare`, with --test and --mono. UPDATES= sets the baseline's length.
set -euo pipefail
data=$1 s=$2 t=$3 out=$4 updates=${UPDATES:-2000}
plugin=$(python -c 'import fairseq_dual; print(*fairseq_dual.__path__)')

# train NAME UPDATES RATE DATA FLAG...
train() {
  fairseq-train "${@:4}" --user-dir "$plugin" --save-dir "$out/$1" --no-epoch-checkpoints \
    --optimizer fused_adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --max-tokens 1500 \
    --lr "$3" --lr-scheduler polynomial_decay --warmup-updates $(($2 / 10)) \
    --max-update "$2" --total-num-update "$2" --validate-interval 1000 --save-interval 1000
}
decoder="--decoder-layers 2 --decoder-embed-dim 128 --decoder-ffn-embed-dim 512
  --decoder-attention-heads 4 --decoder-normalize-before"
task="$data --task dual_translation -s $s -t $t"
translators="$task --arch transformer $decoder ${decoder//decoder/encoder} --dropout 0.2
  --share-decoder-input-output-embed --label-smoothing 0.1"

# Both directions, on the real pairs.
train baseline "$updates" 0.004 $translators --criterion label_smoothed_cross_entropy

# Back-translation, annealed toward the real pairs.
fairseq-dual backtranslate "$data" --path "$out/baseline/checkpoint_last.pt" --out "$out/pseudo"
train annealed $((updates / 2)) 0.003 $translators --criterion label_smoothed_cross_entropy \
  --warm-start "$out/baseline/checkpoint_last.pt" \
  --pseudo-data "$out/pseudo" --pseudo-share 0.6 --anneal-epochs 6

# The judges of fluency, then the dual game.
for lang in "$s" "$t"; do
  train "lm.$lang" $((updates / 2)) 0.004 "$data/lm.$lang" --task language_modeling \
    --sample-break-mode eos --arch transformer_lm $decoder \
    --decoder-input-dim 128 --decoder-output-dim 128
done
train dual $((updates / 4)) 0.001 $translators --criterion dual_reinforce \
  --warm-start "$out/annealed/checkpoint_last.pt" \
  --source-lm "$out/lm.$s/checkpoint_last.pt" --target-lm "$out/lm.$t/checkpoint_last.pt"

# The test set, as raw text and in its order.
fairseq-generate $task --user-dir "$plugin" --path "$out/dual/checkpoint_last.pt" --bpe dual --beam 4 |
  grep ^D- | sort -V | cut -f3- >"$out/test.$s-$t"
fairseq-dual score "$out/test.$s-$t" "$data/text/test.$t" -l "$t"
