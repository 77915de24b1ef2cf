#!/usr/bin/env bash
# make.sh CHECKOUT ARCHIVE: stores what that release writes, from generated text, for later ones to open.
set -euo pipefail
support=$(cd "$(dirname "$0")/../support" && pwd) checkout=$(realpath "$1") archive=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# Relative paths, as checkpoints record them.
cp -R "$checkout/fairseq_dual" .
export PYTHONPATH=$work:$support
mkdir text loop-text

generate() { python -c "import languages, pathlib, styles; print($1)"; }
train() {
  fairseq-train "${@:2}" --save-dir "$1" --user-dir fairseq_dual --cpu --num-workers 0 --lr 0.01 \
    --optimizer fused_adam --batch-size 32 --clip-norm 1 --no-epoch-checkpoints \
    --disable-validation --save-interval 1000 --log-format none
}

read -ra corpus < <(generate 'languages.write_corpus(pathlib.Path("text"), 400, 100)')
fairseq-dual prepare -s aa -t bb "${corpus[@]}" --segment aa=bpe,bb=word --out data
read -ra corpus < <(generate 'languages.write_loop(pathlib.Path("loop-text"), 40, 40)')
fairseq-dual prepare -s aa -t bb --via cc "${corpus[@]}" --segment word --out loop
read -ra corpus < <(generate 'styles.write_corpus(pathlib.Path("text"), ["cold", "hot"], 300)')
fairseq-dual prepare "${corpus[@]}" --segment word --out styles

decoder=(--decoder-layers 1 --decoder-embed-dim 16 --decoder-ffn-embed-dim 32 --decoder-attention-heads 2
  --decoder-normalize-before --share-decoder-input-output-embed)
pair=(data --task dual_translation -s aa -t bb --arch transformer "${decoder[@]}" --encoder-layers 1
  --encoder-embed-dim 16 --encoder-ffn-embed-dim 32 --encoder-attention-heads 2 --encoder-normalize-before)
train supervised "${pair[@]}" --criterion label_smoothed_cross_entropy --max-update 600
for lang in aa bb; do
  train "lm.$lang" "data/lm.$lang" --task language_modeling --sample-break-mode eos --max-update 50 \
    --arch transformer_lm "${decoder[@]}" --decoder-input-dim 16 --decoder-output-dim 16 \
    --no-save-optimizer-state
done
fairseq-dual backtranslate data --path supervised/checkpoint_last.pt --out pseudo
train dual "${pair[@]}" --criterion dual_reinforce --warm-start supervised/checkpoint_last.pt \
  --source-lm lm.aa/checkpoint_last.pt --target-lm lm.bb/checkpoint_last.pt --max-update 2
fairseq-dual export data --path dual/checkpoint_last.pt --out model
fairseq-dual translate model -s aa -t bb --lenpen 1 <text/test.aa >test.aa-bb

both=(styles --task style_transfer --styles "cold,hot" --discriminator-steps 1 --generator-steps 1)
train style_transformer "${both[@]}" --arch style_transformer --criterion style_transfer \
  --encoder-layers 1 --encoder-embed-dim 16 --max-source-positions 32 --max-target-positions 32 \
  --pretrain-updates 300 --max-update 302
train cross_alignment "${both[@]}" --arch cross_alignment --criterion cross_alignment --embed-dim 8 \
  --content-dim 12 --style-dim 4 --filters 2 --pretrain-updates 20 --max-update 22
fairseq-dual export styles --path style_transformer/checkpoint_last.pt --out rewriter
fairseq-dual translate rewriter -s cold -t hot --lenpen 1 <text/test.cold >test.cold-hot

rm -r fairseq_dual text loop-text
tar --create --xz --owner 0 --group 0 --file "$archive" -- *
