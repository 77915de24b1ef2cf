"""`--task dual_translation`: both directions of a language pair in one checkpoint."""

from copy import copy
from itertools import repeat
from pathlib import Path
from typing import Any

import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary, LanguagePairDataset, data_utils
from fairseq.logging import metrics
from fairseq.tasks import FairseqTask, register_task

from fairseq_dual.criterions.config import check_game
from fairseq_dual.criterions.dual_reinforce import DualReinforce
from fairseq_dual.criterions.supervised import PackedCrossEntropy, Term
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.data.iterator import ResumableBatches
from fairseq_dual.data.streams import as_pair_dataset, mix_of
from fairseq_dual.data.training import ZippedStreams
from fairseq_dual.direction import Direction, Loop
from fairseq_dual.errors import require
from fairseq_dual.models.translators import Translators
from fairseq_dual.search.choice import Searches, build_generator
from fairseq_dual.tasks import logs
from fairseq_dual.tasks.config import DualTranslationConfig, check_training
from fairseq_dual.tasks.progress import Progress, checkpoint_to_resume
from fairseq_dual.tasks.training_set import build_training_set, warn_if_unfinished
from fairseq_dual.tasks.update import Terms, Update, autocast, stand_in
from fairseq_dual.tasks.validation import BleuCounter, require_validatable, reversed_batch
from fairseq_dual.tasks.warm_start import starting_point, take_weights
from fairseq_dual.text.languages import resolve
from fairseq_dual.text.segmenter import languages_in

Batch = dict[str, Any]


@register_task("dual_translation", dataclass=DualTranslationConfig)
class DualTranslationTask(FairseqTask):
    cfg: DualTranslationConfig

    def __init__(self, cfg: DualTranslationConfig, **unused: Any) -> None:
        super().__init__(cfg)
        path = Path(str(cfg.data))
        require(path.is_dir(), f"there is no data folder {path}")
        require(bool(cfg.source_lang) == bool(cfg.target_lang), "give both -s and -t")
        if cfg.source_lang and cfg.target_lang:
            # In place, as checkpoints and fairseq's commands read them too.
            codes, known = (cfg.source_lang, cfg.target_lang), languages_in(path)
            cfg.source_lang, cfg.target_lang = (resolve(code, known) for code in codes)
        given = (cfg.source_lang, cfg.target_lang) if cfg.source_lang else None
        self.direction = Direction(*(given or data_utils.infer_language_pair(str(path))))
        self.loop = Loop.of(*self.direction, cfg.via)
        langs = self.loop.langs
        require(len(set(langs)) == len(langs), "give different languages to -s, -t and --via")
        self.data = DataFolder(path, langs, cfg.dataset_impl and str(cfg.dataset_impl))
        self.max_length = min(cfg.max_source_positions, cfg.max_target_positions)
        self.training = False  # until a model is built afresh, not from a checkpoint
        self.hypotheses = 0  # the dual game's K
        self.search = Searches(cuda_graphs=not cfg.no_cuda_graphs)
        self.bleu = BleuCounter(self.data, cfg)
        self.progress = Progress(cfg, self.data)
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
        for direction in sorted(self.loop.directions):
            one_way = copy(self)
            one_way.direction = direction
            translators[direction] = FairseqTask.build_model(one_way, cfg, from_checkpoint)
            require(hasattr(translators[direction], "encoder"), "--arch must be an encoder-decoder")
        model = Translators(translators, self.data.dictionaries)
        self.max_length = min(self.max_length, *model.max_positions())
        self.training = not from_checkpoint
        if self.training:
            check_training(self.cfg, self.direction)
            last = checkpoint_to_resume(self.cfg)
            start = starting_point(self.cfg.warm_start, last, self.loop.directions)
            take_weights(model, cfg, start, self.data)
            if last:
                self.progress.resume(last)
        return model

    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> Any:
        criterion = super().build_criterion(cfg, *args, **kwargs)
        if self.training:
            keys: tuple[str, ...] = logs.SUPERVISED_KEYS
            if isinstance(criterion, DualReinforce):
                check_game(criterion.cfg, has_pseudo_pairs=bool(self.cfg.pseudo_data))
                criterion.load_language_models()
                self.hypotheses, keys = criterion.cfg.dual_k, logs.GAME_KEYS
                self.progress.stop_reward = criterion.cfg.stop_reward
            self.update = Update(self.loop.directions, keys, self.cfg.bf16_autocast)
            self.progress.skip_if_finished()
        if type(criterion) is LabelSmoothedCrossEntropyCriterion and not (
            criterion.ignore_prefix_size or criterion.report_accuracy
        ):
            return PackedCrossEntropy(self, criterion.sentence_avg, criterion.eps)
        return criterion

    # Data

    def load_dataset(self, split: str, *args: Any, **kwargs: Any) -> None:
        if self.training and split == self.cfg.train_subset:
            self.datasets[split] = build_training_set(
                self.cfg, self.data, self.loop.directions, self.max_length, self.hypotheses
            )
            return
        if self.training:
            sources, targets = self.data.pairs(split, self.direction)
            require_validatable(self.cfg, split, (sources, targets), self.max_length)
        else:
            sources, targets = self.data.to_translate(split, self.direction)
        dictionaries = self.source_dictionary, self.target_dictionary
        self.datasets[split] = as_pair_dataset(sources, targets, dictionaries)

    def get_batch_iterator(self, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        iterator = super().get_batch_iterator(dataset, *args, **kwargs)
        if isinstance(dataset, ZippedStreams):
            iterator = ResumableBatches(iterator)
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
        if ignore_grad:
            sample = stand_in(self.dataset(self.cfg.train_subset), model)
        terms = self._terms(sample, model, criterion, update_num)
        return self.update(terms, model, optimizer, ignore_grad)

    def _terms(self, sample: Batch, model: Translators, criterion: Any, update: int) -> Terms:
        for direction in sorted(self.loop.directions):
            pairs = sample[str(direction)]
            if isinstance(criterion, DualReinforce):
                played = criterion.play(model, direction, pairs, sample[direction.source], update)
                yield from zip(repeat(direction), played)
            else:
                loss, size, log = criterion(model.of(direction), pairs)
                yield direction, (loss, size, log | mix_of(pairs, pairs["nsentences"]))

    def valid_step(self, sample: Batch, model: Translators, criterion: Any) -> Term:
        model.eval()
        log: logs.Log = {}
        total, sample_size = torch.zeros(()), 0
        batches = {self.direction: sample, self.direction.reverse: reversed_batch(sample)}
        for direction, batch in batches.items():
            with torch.no_grad(), autocast(model, self.cfg.bf16_autocast):
                loss, size, values = criterion(model.of(direction), batch)
                if not self.cfg.no_eval_bleu:
                    values |= self.bleu(model.of(direction), direction, batch)
            total, sample_size = total + loss, sample_size + size
            logs.add(log, direction, values)
        return total, sample_size, log

    def reduce_metrics(self, logging_outputs: list[logs.Log], criterion: Any) -> None:
        split = logs.by_direction(logging_outputs)
        # Plain `loss` and `bleu` cover all directions, but only -s to -t in `fairseq-validate`.
        chosen = sorted(split) if self.training else [str(self.direction)]
        logs.report(split, chosen)
        together = [log for direction in chosen for log in split[direction]]
        if logs.total(together, "sample_size"):
            super().reduce_metrics(together, criterion)
        else:  # every batch was skipped
            metrics.log_scalar("loss", 0, weight=0)
        if criterion.training and self.training:
            self.progress.see_update(split)

    def post_validate(self, model: Translators, stats: dict[str, Any], *unused: Any) -> None:
        if self.hypotheses and "bleu" in stats:
            self.progress.watch.see_bleu(stats["bleu"])

    def state_dict(self) -> dict[str, Any]:
        return self.progress.state()

    # Generation

    def build_generator(self, models: list[Translators], args: Any, **kwargs: Any) -> Any:
        translators = [model.of(self.direction) for model in models]
        return build_generator(
            self.target_dictionary, translators, args, not self.cfg.no_cuda_graphs, **kwargs
        )

    def inference_step(
        self, generator: Any, models: list[Translators], sample: Batch, *args: Any, **kwargs: Any
    ) -> Any:
        translators = [model.of(self.direction) for model in models]
        with autocast(models[0], self.cfg.bf16_autocast):
            return super().inference_step(generator, translators, sample, *args, **kwargs)
