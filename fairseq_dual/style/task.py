"""`--task style_transfer`: one model that rewrites text from any of its styles into any other."""

import math
from pathlib import Path
from typing import Any

import torch
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.tasks import FairseqTask, register_task

from fairseq_dual.criterions.supervised import Term
from fairseq_dual.data.iterator import ResumableBatches
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.data.training import ZippedStreams
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.search.choice import build_generator
from fairseq_dual.style import logs
from fairseq_dual.style.config import StyleTaskConfig, check_training, keep_best_by_score
from fairseq_dual.style.criterions.turns import MEMBERS, Turns
from fairseq_dual.style.datasets import HeldOutText, training_set, with_styles
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.models.restyler import Restyler
from fairseq_dual.style.names import parse_styles
from fairseq_dual.style.validation import Validator
from fairseq_dual.tasks.logs import Log, by_direction
from fairseq_dual.tasks.progress import Progress, checkpoint_to_resume
from fairseq_dual.tasks.update import Terms, Update, autocast, stand_in
from fairseq_dual.tasks.validation import require_validatable

Batch = dict[str, Any]


@register_task("style_transfer", dataclass=StyleTaskConfig)
class StyleTransferTask(FairseqTask):
    cfg: StyleTaskConfig

    def __init__(self, cfg: StyleTaskConfig, **unused: Any) -> None:
        super().__init__(cfg)
        path = Path(str(cfg.data))
        require(path.is_dir(), f"there is no data folder {path}")
        self.direction = Direction(cfg.source_lang or "", cfg.target_lang or "")
        require(
            cfg.styles or all(self.direction), "give --styles to train, or -s and -t to generate"
        )
        styles = parse_styles(cfg.styles) if cfg.styles else self.direction
        self.data = StyleFolder(path, styles, cfg.dataset_impl and str(cfg.dataset_impl))
        self.training = False  # until a model is built afresh, not from a checkpoint
        self.validator = Validator(self.data, cfg)
        self.progress = Progress(cfg, self.data)

    @property
    def source_dictionary(self) -> Dictionary:
        return self.data.dictionary

    target_dictionary = source_dictionary

    # Models

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Restyler:
        model = super().build_model(cfg, from_checkpoint)
        require(
            isinstance(model, Restyler),
            "--task style_transfer takes --arch style_transformer or cross_alignment",
        )
        self.arch, self.max_length = type(model), min(model.max_positions())
        self.training = not from_checkpoint
        if self.training:
            check_training(self.cfg)
            keep_best_by_score(self.cfg)
            if last := checkpoint_to_resume(self.cfg):
                model.require_own(last.weights)
                self.progress.resume(last)
        return model

    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> Any:
        self.turns = super().build_criterion(cfg, *args, **kwargs)
        require(
            isinstance(self.turns, Turns) and self.turns.arch is self.arch,
            "--arch style_transformer takes --criterion style_transfer, "
            "and --arch cross_alignment takes --criterion cross_alignment",
        )
        if self.training:
            self.update = Update(MEMBERS, logs.TRAINING_KEYS, self.cfg.bf16_autocast)
            self.progress.skip_if_finished()
        return self.turns

    # Data

    def load_dataset(self, split: str, *args: Any, **kwargs: Any) -> None:
        if self.training and split == self.cfg.train_subset:
            limit = int(min(self.max_length, self.cfg.max_tokens or math.inf))
            self.datasets[split] = training_set(self.data, split, limit, self.cfg.seed)
            return
        styles = self.direction[:1] if all(self.direction) else self.data.styles
        text = self.datasets[split] = HeldOutText(self.data, split, styles)
        if self.training:
            require_validatable(self.cfg, split, (text.src, text.src), self.max_length)

    def get_batch_iterator(self, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        iterator = super().get_batch_iterator(dataset, *args, **kwargs)
        return ResumableBatches(iterator) if isinstance(dataset, ZippedStreams) else iterator

    def build_dataset_for_inference(self, src_tokens: Any, src_lengths: Any, **kwargs: Any) -> Any:
        return LanguagePairDataset(src_tokens, src_lengths, self.data.dictionary, **kwargs)

    # Training

    def train_step(
        self,
        sample: Batch,
        model: Restyler,
        criterion: Turns,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Term:
        self.validator.searches.clear()  # their graphs would hold memory all through training
        model.train()
        if ignore_grad:
            sample = stand_in(self.dataset(self.cfg.train_subset), model)
        terms = self._terms(sample, model, criterion, update_num)
        return self.update(terms, model, optimizer, ignore_grad)

    def _terms(self, sample: Batch, model: Restyler, criterion: Turns, update: int) -> Terms:
        text, styles = with_styles(sample, model.styles)
        losses = criterion(model, text, styles, update)
        loss = torch.stack([weight * values for weight, values in losses.values()]).sum()
        log = {f"loss_{name}": values.detach().sum() for name, (_, values) in losses.items()}
        log |= {"loss": loss.detach(), "sample_size": len(text), "ntokens": text.count}
        yield criterion.learner(update), (loss, len(text), log)

    def optimizer_step(self, optimizer: Any, model: Restyler, update_num: int) -> None:
        # Ranks share a zero gradient for the member at rest, and momentum would move it.
        learner = self.turns.learner(update_num)
        (model.discriminator if learner == "generator" else model.generator).zero_grad()
        optimizer.step()

    def valid_step(self, sample: Batch, model: Restyler, criterion: Turns) -> Term:
        model.eval()
        with autocast(model, self.cfg.bf16_autocast):
            log = self.validator(model, Sentences.sources_of(sample), sample["styles"])
        return log["loss"], log["sample_size"], log

    def reduce_metrics(self, logging_outputs: list[Log], criterion: Turns) -> None:
        if not (criterion.training and self.training):
            logs.report(logging_outputs)
            return
        members = by_direction(logging_outputs)
        logs.report([log for own in members.values() for log in own])
        self.progress.see_update(members)

    def state_dict(self) -> dict[str, Any]:
        return self.progress.state()

    # Generation

    def build_generator(self, models: list[Restyler], args: Any, **kwargs: Any) -> Any:
        require(all(self.direction), "give -s and -t: the text's style, and the wanted one")
        generators = [model.generator for model in models]
        return build_generator(
            models[0].dictionary, generators, args, not self.cfg.no_cuda_graphs, **kwargs
        )

    def inference_step(
        self, generator: Any, models: list[Restyler], sample: Batch, *args: Any, **kwargs: Any
    ) -> Any:
        prompt = models[0].prompt_for(Sentences.sources_of(sample), self.direction)
        sample = sample | {
            "net_input": {"src_tokens": prompt.tokens, "src_lengths": prompt.lengths}
        }
        generators = [model.generator for model in models]
        with autocast(models[0], self.cfg.bf16_autocast):
            return super().inference_step(generator, generators, sample, *args, **kwargs)
