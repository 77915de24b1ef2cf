# For about 100,000 short sentences a style, on a laptop's CPU.
preparation="--vocab-size 5000"
batches="--batch-size 64 --batch-size-valid 250 --num-workers 0"
transformer="--encoder-layers 2 --encoder-embed-dim 128"
turns="--pretrain-updates 3000 --discriminator-steps 2 --generator-steps 1
  --self-weight 0.5 --cycle-weight 0.25"
published="--word-dropout 0.1"
cross_alignment="--embed-dim 128 --content-dim 256 --style-dim 64 --filters 32 --dropout 0.4
  --style-weight 3"
language_model="--arch transformer_lm --decoder-layers 2 --decoder-embed-dim 128
  --decoder-input-dim 128 --decoder-output-dim 128 --decoder-ffn-embed-dim 512
  --decoder-attention-heads 4 --share-decoder-input-output-embed --dropout 0
  --max-tokens 1500 --num-workers 0"
# Updates, peak learning rate, and how many times to validate and save.
turns_schedule="4200 0.003 14"
published_schedule="3000 0.001 10"
cross_alignment_schedule="6000 0.003 10"
lm_schedule="1500 0.004 1"
