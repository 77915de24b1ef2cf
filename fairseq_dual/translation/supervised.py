"""Label-smoothed cross-entropy through our scoring, which skips padding."""

from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from torch import Tensor

from fairseq_dual.data.sentences import Batch, Sentences
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.models.scoring import score
from fairseq_dual.training.logs import Log
from fairseq_dual.training.update import Term


class PackedCrossEntropy(LabelSmoothedCrossEntropyCriterion):
    """The same loss and gradients as fairseq's."""

    def forward(self, model: EncoderDecoder, sample: Batch, reduce: bool = True) -> Term:
        return self.supervised(model, Sentences.sources_of(sample), Sentences.targets_of(sample))

    def supervised(self, model: EncoderDecoder, source: Sentences, target: Sentences) -> Term:
        scores = score(model, source, target)
        return self.term(-scores.smoothed(self.eps).sum(), -scores.log_probs.sum(), target)

    def term(self, loss: Tensor, nll: Tensor, target: Sentences) -> Term:
        size = len(target) if self.sentence_avg else target.count
        log: Log = {"loss": loss.detach(), "nll_loss": nll.detach(), "sample_size": size}
        return loss, size, log | {"ntokens": target.count, "nsentences": len(target)}
