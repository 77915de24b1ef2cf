# For a few thousand pairs, on a laptop's CPU.
preparation=""
translator="--arch transformer --encoder-layers 2 --decoder-layers 2
  --encoder-embed-dim 128 --decoder-embed-dim 128
  --encoder-ffn-embed-dim 512 --decoder-ffn-embed-dim 512
  --encoder-attention-heads 4 --decoder-attention-heads 4
  --encoder-normalize-before --decoder-normalize-before --share-decoder-input-output-embed
  --dropout 0.2 --num-workers 0 --log-interval 50"
rnnsearch="--arch rnnsearch --encoder-embed-dim 128 --decoder-embed-dim 128
  --decoder-out-embed-dim 128 --share-decoder-input-output-embed --dropout 0.2
  --num-workers 0 --log-interval 50"
language_model="--arch transformer_lm --decoder-layers 2 --decoder-embed-dim 128
  --decoder-input-dim 128 --decoder-output-dim 128 --decoder-ffn-embed-dim 512
  --decoder-attention-heads 4 --share-decoder-input-output-embed --dropout 0.1
  --max-tokens 1500 --num-workers 0"
supervised="--max-tokens 1000"
annealing="--pseudo-share 0.5 --anneal-epochs 2"
game="--max-tokens 2000"
# With one hypothesis in place of four, so many tokens are as many sentences.
online="--max-tokens 500"
decoding="--beam 4"
# Updates, peak learning rate, and how many times to validate and save.
baseline_schedule="900 0.004 2"
lm_schedule="200 0.004 2"
annealed_schedule="300 0.002 2"
dual_schedule="80 0.0007 2"
# How many of the last checkpoints to average; 1 takes the best.
averaged=1
