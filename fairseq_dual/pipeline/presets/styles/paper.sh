# The published sizes and weights, for a GPU.
preparation=""
batches="--batch-size 64 --batch-size-valid 500"
transformer=""
turns="--pretrain-updates 10000"
published=""
cross_alignment=""
language_model="--arch transformer_lm --decoder-layers 4 --share-decoder-input-output-embed
  --max-tokens 8000"
# Updates, peak learning rate, and how many times to validate and save.
turns_schedule="16000 0.0007 32"
published_schedule="45000 0.0001 90"
cross_alignment_schedule="100000 0.0005 20"
lm_schedule="5000 0.0007 5"
