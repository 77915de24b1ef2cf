"""The baseline, raw text to raw text: plain_ctranslate2.py MODEL CONVERTED SOURCE_LANG THREADS < TEXT

THREADS is `batches` for a batch on each core, or `shared` for all cores on one.
"""

import sys
from pathlib import Path

import ctranslate2

from fairseq_dual.cores import usable_cores
from fairseq_dual.text.segmenter import Segmenter, decode

model, converted, lang, threads = sys.argv[1:]
inter, intra = (usable_cores(), 1) if threads == "batches" else (1, usable_cores())
translator = ctranslate2.Translator(converted, inter_threads=inter, intra_threads=intra)
sources = list(map(Segmenter(Path(model), lang).encode, sys.stdin.read().splitlines()))
for result in translator.translate_batch(sources, beam_size=4, max_batch_size=32):
    print(decode(result.hypotheses[0]))
