# The paper's sizes, for about 250,000 pairs and 1.3M monolingual lines a side, on a GPU.
# The paper gives no numbers of updates or of rounds, so those are ours.
preparation="--max-words 50"
translator="--arch transformer --share-decoder-input-output-embed --dropout 0.1"
rnnsearch="--arch rnnsearch"
language_model="--arch elmo_lm --max-tokens 8192"
supervised="--max-tokens 8192"
rounds=2
# The paper's step of 0.001 would take 800 epochs.
annealing="--pseudo-share 0.8 --anneal-epochs 10"
game="--max-tokens 16384 --reward-baseline none --final-real-share 0.2 --landing-updates 20000
  --patience 20"
online="--max-tokens 4096 --reward-baseline best"
decoding="--beam 4 --lenpen 0.6"
# Updates, peak learning rate, and how many times to validate and save.
baseline_schedule="40000 0.0007 80"
lm_schedule="40000 0.001 10"
annealed_schedule="80000 0.0005 80"
dual_schedule="20000 0.0001 80"
# How many of the last checkpoints to average; 1 takes the best.
averaged=20
# 22 checkpoints of 1.9 GB for the stage in hand, and two and a model for each that is done.
disk_gb=70
