"""The base of both tasks. A subclass supplies networks, streams and losses."""

from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from fairseq.criterions import FairseqCriterion
from fairseq.data import Dictionary, FairseqDataset, LanguagePairDataset
from fairseq.data.iterators import EpochBatchIterator
from fairseq.optim import FairseqOptimizer
from fairseq.tasks import FairseqTask
from omegaconf import DictConfig

from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.compat.cuda import keep_recurrent_layers_in_fp32
from fairseq_dual.data.folder import Folder
from fairseq_dual.data.iterator import ResumableBatches
from fairseq_dual.data.sentences import Batch
from fairseq_dual.data.streams import Stream, ZippedStreams
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.joint import JointModel
from fairseq_dual.search.choice import Searches, build_generator
from fairseq_dual.training import logs
from fairseq_dual.training.bpe import SegmenterBpe, SegmenterConfig
from fairseq_dual.training.config import TaskConfig, check_run, data_paths
from fairseq_dual.training.muon import mark_matrices
from fairseq_dual.training.progress import Progress, checkpoint_to_resume
from fairseq_dual.training.update import Term, Terms, Update, autocast, dummy_batch, summed
from fairseq_dual.training.validation import require_validatable

Model = TypeVar("Model", bound=JointModel)


class JointTask(FairseqTask, ABC, Generic[Model, Folder]):
    """It trains several networks in one checkpoint, and generates with that of -s to -t."""

    logged: tuple[str, ...]  # what a term of training may log

    def __init__(self, cfg: TaskConfig, data: Folder, direction: Direction) -> None:
        super().__init__(cfg)
        self.data, self.direction = data, direction
        self.progress: Progress | None = None  # only `fairseq-train` has any
        self.source_bpe: SegmenterBpe | None = None
        self.validation_search = Searches(cuda_graphs=not cfg.no_cuda_graphs)

    @abstractmethod
    def build_networks(self, options: Namespace, from_checkpoint: bool) -> Model: ...

    @abstractmethod
    def start_training(self, model: Model, options: Namespace, last: Checkpoint | None) -> None:
        """Check the task's own options. fairseq will go on from `last`."""

    @abstractmethod
    def training_streams(self, data: Folder) -> dict[str, Stream]:
        """A training batch has examples of each, under its name."""

    @abstractmethod
    def held_out(self, data: Folder, split: str) -> LanguagePairDataset: ...

    @abstractmethod
    def training_terms(
        self, batch: Batch, model: Model, criterion: FairseqCriterion, update: int
    ) -> Terms:
        """Lazily: each term's backward pass comes before the next is computed."""

    @abstractmethod
    def validation_terms(
        self, batch: Batch, model: Model, criterion: FairseqCriterion
    ) -> Terms: ...

    @abstractmethod
    def report(self, by_network: dict[str, list[logs.Log]], criterion: FairseqCriterion) -> None:
        """Log an update, or a batch of validation."""

    # Models

    @property
    def source_dictionary(self) -> Dictionary:
        return self.data.dictionaries[self.direction.source]

    @property
    def target_dictionary(self) -> Dictionary:
        return self.data.dictionaries[self.direction.target]

    def build_model(self, cfg: Namespace, from_checkpoint: bool = False) -> Model:
        model = self.build_networks(cfg, from_checkpoint)
        self.max_length = min(model.max_positions())
        if self.cfg.bf16_autocast:
            keep_recurrent_layers_in_fp32(model)
        if not from_checkpoint:
            check_run(self.cfg)
            mark_matrices(model)
            last = checkpoint_to_resume(self.cfg)
            self.progress = Progress(self.cfg, last)
            self.start_training(model, cfg, last)
            # fairseq would hide the cause behind a word on architectures.
            first = self.progress.run.checkpoint.finetune_from_model
            if start := last or (first and Checkpoint(Path(first))):
                model.require_own(start.weights)
            self.update = Update(model, self.logged, self.cfg)
        return model

    def max_positions(self) -> tuple[int, int]:
        return self.max_length, self.max_length

    def state_dict(self) -> dict[str, Any]:
        return self.progress.state() if self.progress else {}

    # Data

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **unused: Any
    ) -> None:
        """With `combine`, the splits train1, train2 and so on continue train."""
        paths = data_paths(self.cfg)
        if self.progress and split == self.cfg.train_subset:
            streams = self.training_streams(
                self.data.reading(paths[(epoch - 1) % len(paths)], combine)
            )
            self.datasets[split] = ZippedStreams(streams, self.cfg.seed)
            return
        self.datasets[split] = self.held_out(self.data.reading(paths[0], combine), split)
        if self.progress:
            require_validatable(self.cfg, split, self.datasets[split], self.max_length)

    def get_batch_iterator(
        self, dataset: FairseqDataset, *args: Any, **kwargs: Any
    ) -> EpochBatchIterator:
        iterator = super().get_batch_iterator(dataset, *args, **kwargs)
        return ResumableBatches(iterator) if isinstance(dataset, ZippedStreams) else iterator

    def build_dataset_for_inference(
        self, src_tokens: list[torch.Tensor], src_lengths: list[int], **kwargs: Any
    ) -> LanguagePairDataset:
        source, target = self.source_dictionary, self.target_dictionary
        return LanguagePairDataset(src_tokens, src_lengths, source, tgt_dict=target, **kwargs)

    # Training

    def train_step(
        self,
        sample: Batch,
        model: Model,
        criterion: FairseqCriterion,
        optimizer: FairseqOptimizer,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Term:
        self.validation_search.clear()  # its graphs would hold memory all through training
        model.set_num_updates(update_num)
        if ignore_grad:
            sample = dummy_batch(self.dataset(self.cfg.train_subset), model)
        terms = self.training_terms(sample, model, criterion, update_num)
        try:
            return self.update(terms, model, optimizer, ignore_grad)
        except torch.OutOfMemoryError:
            # fairseq skips the batch and reports nothing, so it could go on like that for ever.
            assert self.progress
            self.progress.see_update(trained=False)
            raise

    def valid_step(self, sample: Batch, model: Model, criterion: FairseqCriterion) -> Term:
        with torch.no_grad(), autocast(model.eval(), self.cfg.bf16_autocast):
            return summed(self.validation_terms(sample, model, criterion), {})

    def reduce_metrics(self, logging_outputs: list[logs.Log], criterion: FairseqCriterion) -> None:
        by_network = logs.by_network(logging_outputs)
        self.report(by_network, criterion)
        if self.progress and criterion.training:
            self.progress.see_update(any(logs.total(x, "sample_size") for x in by_network.values()))

    # Generation

    def build_bpe(self, args: DictConfig) -> Any:
        """fairseq would segment `--constraints` as it does sources, so the sources are ours."""
        bpe = super().build_bpe(args)
        if not isinstance(bpe, SegmenterBpe):
            return bpe
        self.source_bpe = bpe
        return SegmenterBpe(SegmenterConfig(data=args.data, source_lang=self.direction.target))

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode: Callable[[str], str]
    ) -> Any:
        encode = self.source_bpe.encode if self.source_bpe else encode
        return super().get_interactive_tokens_and_lengths(lines, encode)

    def build_generator(self, models: list[Model], args: Namespace, **kwargs: Any) -> Any:
        require(
            getattr(args, "replace_unk", None) is None,
            "--replace-unk fails in fairseq itself: `fairseq-dual prepare` leaves no word unknown",
        )
        networks = [model.of(self.direction) for model in models]
        return build_generator(networks, args, not self.cfg.no_cuda_graphs, **kwargs)

    def inference_step(
        self, generator: Any, models: list[Model], sample: Batch, **kwargs: Any
    ) -> Any:
        networks = [model.of(self.direction) for model in models]
        with autocast(models[0], self.cfg.bf16_autocast):
            return super().inference_step(generator, networks, sample, **kwargs)
