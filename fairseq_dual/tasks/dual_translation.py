"""`--task dual_translation`: both directions of a language pair in one checkpoint."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any

import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary, LanguagePairDataset, data_utils
from fairseq.logging import metrics
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import FairseqTask, register_task

from fairseq_dual.criterions.dual_reinforce import DualReinforce
from fairseq_dual.criterions.supervised import PackedCrossEntropy, Term
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.data.streams import as_pair_dataset, mix_of
from fairseq_dual.data.training import ZippedStreams
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.transformer import Module
from fairseq_dual.models.translators import Translators
from fairseq_dual.search.choice import Generator, Searches
from fairseq_dual.tasks import logs
from fairseq_dual.tasks.config import DualTranslationConfig, check_training
from fairseq_dual.tasks.training_set import build_training_set, warn_if_unfinished
from fairseq_dual.tasks.validation import BleuCounter, reversed_batch
from fairseq_dual.tasks.warm_start import warm_start

Batch = dict[str, Any]


@register_task("dual_translation", dataclass=DualTranslationConfig)
class DualTranslationTask(FairseqTask):
    cfg: DualTranslationConfig

    def __init__(self, cfg: DualTranslationConfig, **unused: Any) -> None:
        super().__init__(cfg)
        path = Path(str(cfg.data))
        require(path.is_dir(), f"there is no data folder {path}")
        require(bool(cfg.source_lang) == bool(cfg.target_lang), "give both -s and -t")
        langs = (cfg.source_lang, cfg.target_lang) if cfg.source_lang else None
        self.direction = Direction(*(langs or data_utils.infer_language_pair(str(path))))
        require(len(set(self.direction)) == 2, "give two different languages with -s and -t")
        self.directions = [self.direction, self.direction.reverse]
        self.data = DataFolder(path, self.direction, cfg.dataset_impl and str(cfg.dataset_impl))
        self.max_length = min(cfg.max_source_positions, cfg.max_target_positions)
        self.training = False  # until a model is built afresh, not from a checkpoint
        self.hypotheses = 0  # the dual game's K
        self.search = Searches(cuda_graphs=not cfg.no_cuda_graphs)
        self.bleu = BleuCounter(self.data, cfg)
        self.schedule_checked = False

    @property
    def source_dictionary(self) -> Dictionary:
        return self.data.dictionaries[self.direction.source]

    @property
    def target_dictionary(self) -> Dictionary:
        return self.data.dictionaries[self.direction.target]

    def max_positions(self) -> tuple[int, int]:
        return self.max_length, self.max_length

    # Models

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Translators:
        translators = {}
        for direction in sorted(self.directions):
            one_way = copy(self)
            one_way.direction = direction
            translators[direction] = FairseqTask.build_model(one_way, cfg, from_checkpoint)
            require(hasattr(translators[direction], "encoder"), "--arch must be an encoder-decoder")
        model = Translators(translators, self.data.dictionaries)
        self.max_length = min(self.max_length, *model.max_positions())
        self.training = not from_checkpoint
        if self.training:
            check_training(self.cfg)
            if self.cfg.warm_start:
                warm_start(model, cfg, self.cfg, self.directions, self.data)
        return model

    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> Any:
        criterion = super().build_criterion(cfg, *args, **kwargs)
        if isinstance(criterion, DualReinforce) and self.training:
            criterion.load_language_models()
            self.hypotheses = criterion.cfg.dual_k
        if type(criterion) is LabelSmoothedCrossEntropyCriterion and not (
            criterion.ignore_prefix_size or criterion.report_accuracy
        ):
            return PackedCrossEntropy(self, criterion.sentence_avg, criterion.eps)
        return criterion

    # Data

    def load_dataset(self, split: str, *args: Any, **kwargs: Any) -> None:
        if self.training and split == self.cfg.train_subset:
            self.datasets[split] = build_training_set(
                self.cfg, self.data, self.directions, self.max_length, self.hypotheses
            )
            return
        # A test set may have sources only.
        sources = self.data.side(split, *self.direction, self.direction.source)
        targets = self.data.side(split, *self.direction, self.direction.target)
        if sources is None or targets is not None or self.training:
            sources, targets = self.data.pairs(split, self.direction)
        dictionaries = self.source_dictionary, self.target_dictionary
        self.datasets[split] = as_pair_dataset(sources, targets, dictionaries)

    def get_batch_iterator(self, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        iterator = super().get_batch_iterator(dataset, *args, **kwargs)
        if isinstance(dataset, ZippedStreams):
            # Each epoch has new workers. Collecting idle old ones would stall for seconds.
            iterator.persistent_workers = False
            if not self.schedule_checked:
                warn_if_unfinished(self.cfg, len(iterator.frozen_batches))
            self.schedule_checked = True
        return iterator

    def build_dataset_for_inference(
        self, src_tokens: Any, src_lengths: Any, constraints: Any = None
    ) -> LanguagePairDataset:
        return LanguagePairDataset(
            src_tokens,
            src_lengths,
            self.source_dictionary,
            tgt_dict=self.target_dictionary,
            constraints=constraints,
        )

    # Training

    def train_step(
        self,
        sample: Batch,
        model: Translators,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Term:
        self.bleu.searches.clear()  # their graphs would hold memory all through training
        model.train()
        model.set_num_updates(update_num)
        log: logs.Log = {}
        total, sample_size = torch.zeros(()), 0
        for direction in sorted(self.directions):
            if isinstance(criterion, DualReinforce):
                logs.add(log, direction, dict.fromkeys(logs.GAME_KEYS, 0))
            terms = self._terms(sample, model, criterion, direction, update_num)
            while True:
                with self._autocast(model, amp=isinstance(optimizer, AMPOptimizer)):
                    if (term := next(terms, None)) is None:
                        break
                loss, size, values = term
                if loss.requires_grad:
                    optimizer.backward(loss * 0 if ignore_grad else loss)
                total, sample_size = total + loss.detach(), sample_size + size
                logs.add(log, direction, values)
        if not isinstance(model, Translators):  # it is inside a distributed wrapper
            optimizer.backward(model(0))
        return total, sample_size, log

    def _terms(
        self, sample: Batch, model: Translators, criterion: Any, direction: Direction, update: int
    ) -> Iterator[Term]:
        pairs = sample[str(direction)]
        if isinstance(criterion, DualReinforce):
            yield from criterion.play(model, direction, pairs, sample[direction.source], update)
        else:
            loss, size, log = criterion(model.of(direction), pairs)
            yield loss, size, log | mix_of(pairs, pairs["nsentences"])

    def valid_step(self, sample: Batch, model: Translators, criterion: Any) -> Term:
        model.eval()
        log: logs.Log = {}
        total, sample_size = torch.zeros(()), 0
        for direction, batch in zip(self.directions, (sample, reversed_batch(sample)), strict=True):
            with torch.no_grad(), self._autocast(model):
                loss, size, values = criterion(model.of(direction), batch)
                if not self.cfg.no_eval_bleu:
                    values |= self.bleu(model.of(direction), direction, batch)
            total, sample_size = total + loss, sample_size + size
            logs.add(log, direction, values)
        return total, sample_size, log

    def reduce_metrics(self, logging_outputs: list[logs.Log], criterion: Any) -> None:
        split = logs.by_direction(logging_outputs)
        for direction, own in split.items():
            logs.report(direction, own)
        # Plain `loss` and `bleu` cover both directions, but only -s to -t in `fairseq-validate`.
        chosen = sorted(split) if self.training else [str(self.direction)]
        super().reduce_metrics([log for d in chosen for log in split[d]], criterion)
        if any(key.endswith("/hypothesis_length") for log in logging_outputs[:1] for key in log):
            metrics.log_derived("bleu", logs.mean_bleu(chosen))

    def _autocast(self, model: Module, amp: bool = False) -> torch.autocast:
        device = next(model.parameters()).device.type
        dtype = torch.float16 if amp else torch.bfloat16
        return torch.autocast(device, dtype, enabled=amp or self.cfg.bf16_autocast)

    # Generation

    def build_generator(self, models: list[Translators], args: Any, **kwargs: Any) -> Any:
        translators = [model.of(self.direction) for model in models]
        extras = kwargs.pop("extra_gen_cls_kwargs", None) or {}
        if not (any(kwargs.values()) or any(extras.values())) and (
            ours := Generator.build(translators, args, not self.cfg.no_cuda_graphs)
        ):
            return ours
        return super().build_generator(translators, args, extra_gen_cls_kwargs=extras, **kwargs)

    def inference_step(
        self, generator: Any, models: list[Translators], sample: Batch, *args: Any, **kwargs: Any
    ) -> Any:
        translators = [model.of(self.direction) for model in models]
        with self._autocast(models[0]):
            return super().inference_step(generator, translators, sample, *args, **kwargs)
