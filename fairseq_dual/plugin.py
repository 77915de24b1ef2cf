"""Importing this module registers everything with fairseq."""

import fairseq_dual.compat
import fairseq_dual.models.elmo
import fairseq_dual.models.rnnsearch
import fairseq_dual.style.criterions.cross_alignment
import fairseq_dual.style.criterions.style_transfer
import fairseq_dual.style.task
import fairseq_dual.training.fused_adam
import fairseq_dual.training.muon
import fairseq_dual.translation.task  # noqa: F401
