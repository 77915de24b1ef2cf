import fairseq_dual.compat
