"""Importing this module registers everything with fairseq."""

import fairseq_dual.compat
import fairseq_dual.criterions.dual_reinforce
import fairseq_dual.models.elmo
import fairseq_dual.models.rnnsearch
import fairseq_dual.style.criterions.cross_alignment
import fairseq_dual.style.criterions.style_transfer
import fairseq_dual.style.task
import fairseq_dual.tasks.bpe
import fairseq_dual.tasks.dual_translation
import fairseq_dual.tasks.fused_adam  # noqa: F401
