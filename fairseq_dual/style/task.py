"""`--task style_transfer`: one model that rewrites text from any of its styles into any other."""

from argparse import Namespace
from functools import cached_property
from typing import Any

import torch
from fairseq.dataclass.configs import GenerationConfig
from fairseq.optim import FairseqOptimizer
from fairseq.tasks import FairseqTask, register_task

from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.sentences import Batch, Sentences
from fairseq_dual.data.streams import Stream
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.style import logs
from fairseq_dual.style.classifier import StyleClassifier
from fairseq_dual.style.config import StyleTaskConfig, check_training, keep_best_by_score
from fairseq_dual.style.criterions.turns import Turns
from fairseq_dual.style.datasets import HeldOutText, with_styles
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.models.base import StyleModel
from fairseq_dual.style.names import directions, parse_styles
from fairseq_dual.training.config import data_paths, longest_in_batch, refuse_options
from fairseq_dual.training.logs import Log
from fairseq_dual.training.task import JointTask
from fairseq_dual.training.update import Terms
from fairseq_dual.training.validation import bleu_counts

_UNSUPPORTED = dict.fromkeys(
    ["score_reference", "prefix_size"], "needs references, which styles lack"
) | dict.fromkeys(
    ["print_alignment", "match_source_len", "lm_path"], "would take the styles' symbols for words"
)


@register_task("style_transfer", dataclass=StyleTaskConfig)
class StyleTransferTask(JointTask[StyleModel, StyleFolder]):
    logged = logs.TRAINING_KEYS

    def __init__(self, cfg: StyleTaskConfig, **unused: Any) -> None:
        given = Direction(cfg.source_lang or "", cfg.target_lang or "")
        require(cfg.styles or all(given), "give --styles to train, or -s and -t to generate")
        styles = parse_styles(cfg.styles) if cfg.styles else given
        self.directions = [given] if all(given) else directions(styles)
        require(set(self.directions[0]) <= set(styles), f"-s and -t take {' or '.join(styles)}")
        data = StyleFolder(data_paths(cfg)[0], styles, cfg.dataset_impl)
        super().__init__(cfg, data, self.directions[0])
        self.text = Detokenizer(data, styles[0])

    def build_networks(self, options: Namespace, from_checkpoint: bool) -> StyleModel:
        model = FairseqTask.build_model(self, options, from_checkpoint)
        require(
            isinstance(model, StyleModel),
            "--task style_transfer takes --arch style_transformer or cross_alignment",
        )
        self.arch = type(model)
        return model

    def start_training(
        self, model: StyleModel, options: Namespace, last: Checkpoint | None
    ) -> None:
        check_training(self.cfg)
        keep_best_by_score(self.cfg)

    def build_criterion(self, cfg: Namespace, *args: Any, **kwargs: Any) -> Turns:
        self.turns = super().build_criterion(cfg, *args, **kwargs)
        require(
            isinstance(self.turns, Turns) and self.turns.arch is self.arch,
            "--arch style_transformer takes --criterion style_transfer, "
            "and --arch cross_alignment takes --criterion cross_alignment",
        )
        return self.turns

    # Data

    def training_streams(self, data: StyleFolder) -> dict[str, Stream]:
        """Each batch has as many sentences of every style, so a smaller style is repeated."""
        limit, split = longest_in_batch(self.cfg, self.max_length), self.cfg.train_subset
        return {
            x: Stream.of_text(x, data.text(split, x), data.dictionary, limit) for x in data.styles
        }

    def held_out(self, data: StyleFolder, split: str) -> HeldOutText:
        return HeldOutText(data, split, {direction.source for direction in self.directions})

    # Training

    def training_terms(
        self, batch: Batch, model: StyleModel, criterion: Turns, update: int
    ) -> Terms:
        text, styles = with_styles(batch, model.styles)
        losses = criterion(model, text, styles, update)
        loss = torch.stack([weight * values for weight, values in losses.values()]).sum()
        log: Log = {f"loss_{name}": values.detach().sum() for name, (_, values) in losses.items()}
        log |= {"loss": loss.detach(), "sample_size": len(text), "ntokens": text.count}
        yield criterion.learner(update), (loss, len(text), log)

    def optimizer_step(
        self, optimizer: FairseqOptimizer, model: StyleModel, update_num: int
    ) -> None:
        # Ranks share a zero gradient for the network at rest, and momentum would move it.
        learner = self.turns.learner(update_num)
        (model.discriminator if learner == "generator" else model.generator).zero_grad()
        optimizer.step()

    def validation_terms(self, batch: Batch, model: StyleModel, criterion: Turns) -> Terms:
        """Is the style changed, and is the rest kept? The loss is only that of copying."""
        text, styles = Sentences.sources_of(batch), batch["styles"]
        loss = model.nll(text, text, styles).sum()
        log: Log = dict.fromkeys(logs.VALIDATION_COUNTS, 0)
        log |= {"loss": loss.item(), "sample_size": len(text), "ntokens": text.count}
        yield "generator", (loss, len(text), log)
        search = self.validation_search(model.generator, SearchOptions(self.cfg.eval_beam))
        for direction in self.directions:
            if len(own := text.select(styles == model.styles.index(direction.source))):
                found = model.rewrite(own, direction, search)
                log = bleu_counts(self.text, found, own, self.data.language)
                in_style = self.classifier.count(found, direction.target)
                log |= {"transfers": len(own), "in_style": in_style}
                yield "generator", (0 * loss, 0, log)

    @cached_property
    def classifier(self) -> StyleClassifier:
        return StyleClassifier(self.data)

    def report(self, by_network: dict[str, list[Log]], criterion: Turns) -> None:
        logs.report([log for steps in by_network.values() for log in steps])

    # Generation

    def build_generator(self, models: list[StyleModel], args: Namespace, **kwargs: Any) -> Any:
        require(len(self.directions) == 1, "give -s and -t: the text's style, and the wanted one")
        refuse_options(args, GenerationConfig(), _UNSUPPORTED)
        return super().build_generator(models, args, **kwargs)

    def inference_step(
        self, generator: Any, models: list[StyleModel], sample: Batch, **kwargs: Any
    ) -> Any:
        prompt = models[0].prompt_for(Sentences.sources_of(sample), self.direction)
        net_input = {"src_tokens": prompt.tokens, "src_lengths": prompt.lengths}
        return super().inference_step(
            generator, models, sample | {"net_input": net_input}, **kwargs
        )
