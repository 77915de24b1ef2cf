"""CTranslate2's best speed: timed_ctranslate2.py MODEL BATCH PRECISION < pieces."""

import os
import sys
import time

import ctranslate2

model, batch, precision = sys.argv[1], int(sys.argv[2]), sys.argv[3]
lines, cores = [line.split() for line in sys.stdin], len(os.sched_getaffinity(0))
rates = []
# It can spend its cores within a batch or across batches: the better way counts.
for across, within in [(1, cores)] + [(cores, 1)] * (batch > 1):
    translator = ctranslate2.Translator(
        model, "auto", compute_type=precision, inter_threads=across, intra_threads=within
    )
    start = time.perf_counter()
    translator.translate_batch(lines, max_batch_size=batch, beam_size=4, max_decoding_length=200)
    rates.append(len(lines) / (time.perf_counter() - start))
print(max(rates))
