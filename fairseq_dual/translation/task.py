"""`--task dual_translation`: both directions of a language pair in one checkpoint."""

from argparse import Namespace
from copy import copy
from dataclasses import asdict
from typing import Any

from fairseq.criterions import FairseqCriterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import FairseqDataset, LanguagePairDataset
from fairseq.data.iterators import EpochBatchIterator
from fairseq.logging import metrics
from fairseq.tasks import FairseqTask, register_task

from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.folder import DataFolder, direction_in
from fairseq_dual.data.sentences import Batch, Sentences
from fairseq_dual.data.streams import Stream, ZippedStreams, as_pair_dataset
from fairseq_dual.direction import Loop
from fairseq_dual.errors import require
from fairseq_dual.models.joint import Translators
from fairseq_dual.models.sharing import share_weights
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.training.config import data_paths
from fairseq_dual.training.logs import Log, total
from fairseq_dual.training.task import JointTask
from fairseq_dual.training.update import Terms
from fairseq_dual.training.validation import bleu_counts
from fairseq_dual.translation import logs
from fairseq_dual.translation.annealing import mix_of
from fairseq_dual.translation.config import DualTranslationConfig, check_training
from fairseq_dual.translation.criterion import DualReinforce
from fairseq_dual.translation.monitor import Monitor
from fairseq_dual.translation.supervised import PackedCrossEntropy
from fairseq_dual.translation.training_set import game_stream, pair_streams, warn_if_unfinished
from fairseq_dual.translation.warm_start import warm_start


@register_task("dual_translation", dataclass=DualTranslationConfig)
class DualTranslationTask(JointTask[Translators, DataFolder]):
    cfg: DualTranslationConfig
    logged = logs.TRAINING_KEYS

    def __init__(self, cfg: DualTranslationConfig, **unused: Any) -> None:
        path = data_paths(cfg)[0]
        direction = direction_in(path, cfg.source_lang, cfg.target_lang)
        # In place, as checkpoints and fairseq's commands read them too.
        cfg.source_lang, cfg.target_lang = direction
        self.loop = Loop.of(*direction, cfg.via)
        langs = self.loop.langs
        require(len(set(langs)) == len(langs), "give different languages to -s, -t and --via")
        super().__init__(cfg, DataFolder(path, langs, cfg.dataset_impl), direction)
        self.texts = {x: Detokenizer(self.data, x, cfg.eval_bleu_remove_bpe) for x in langs}
        self.game: DualReinforce | None = None
        self.schedule_checked = False

    def build_networks(self, options: Namespace, from_checkpoint: bool) -> Translators:
        require(
            not (self.cfg.share_directions and getattr(options, "share_all_embeddings", False)),
            "under --share-directions, embeddings tell the languages apart: "
            "give --share-decoder-input-output-embed in place of --share-all-embeddings",
        )
        translators = {}
        for direction in sorted(self.loop.directions):
            one_way = copy(self)
            one_way.direction = direction
            translators[direction] = FairseqTask.build_model(one_way, options, from_checkpoint)
            require(hasattr(translators[direction], "encoder"), "--arch must be an encoder-decoder")
        if self.cfg.share_directions:
            share_weights(translators)
        limit = min(self.cfg.max_source_positions, self.cfg.max_target_positions)
        return Translators(translators, self.data.dictionaries, limit)

    def start_training(
        self, model: Translators, options: Namespace, last: Checkpoint | None
    ) -> None:
        check_training(self.cfg, self.direction)
        warm_start(model, options, self.cfg.warm_start, last, self.loop.directions, self.data)

    def build_criterion(self, cfg: Namespace, *args: Any, **kwargs: Any) -> FairseqCriterion:
        criterion = super().build_criterion(cfg, *args, **kwargs)
        if self.progress and isinstance(criterion, DualReinforce):
            self.game = criterion
            is_warm = self.cfg.warm_start or self.progress.run.checkpoint.finetune_from_model
            saved = {"has_learnt": bool(is_warm)} | self.progress.saved.get("watch", {})
            criterion.start(Monitor.from_saved(saved))
            if criterion.has_reached_reward:
                self.progress.skip_training()
        if type(criterion) is LabelSmoothedCrossEntropyCriterion and not (
            criterion.ignore_prefix_size or criterion.report_accuracy
        ):
            return PackedCrossEntropy(self, criterion.sentence_avg, criterion.eps)
        return criterion

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | ({"watch": asdict(self.game.monitor)} if self.game else {})

    # Data

    def training_streams(self, data: DataFolder) -> dict[str, Stream]:
        """Pairs under each direction's name, and sentences to play on under each language's."""
        pairs, streams = pair_streams(self.cfg, data, self.loop.directions, self.max_length), {}
        for d in sorted(self.loop.directions):
            streams[str(d)] = pairs[str(d)]
            if self.game and d.source not in streams:
                k = self.game.cfg.dual_k
                streams[d.source] = game_stream(self.cfg, data, d, self.max_length, k)
        return streams

    def held_out(self, data: DataFolder, split: str) -> LanguagePairDataset:
        read = data.pairs if self.progress else data.to_translate
        sources, targets = read(split, self.direction)
        return as_pair_dataset(sources, targets, (self.source_dictionary, self.target_dictionary))

    def get_batch_iterator(
        self, dataset: FairseqDataset, *args: Any, **kwargs: Any
    ) -> EpochBatchIterator:
        iterator = super().get_batch_iterator(dataset, *args, **kwargs)
        if isinstance(dataset, ZippedStreams) and not self.schedule_checked:
            warn_if_unfinished(self.cfg, len(iterator.frozen_batches))
            self.schedule_checked = True
        return iterator

    # Training

    def training_terms(
        self, batch: Batch, model: Translators, criterion: FairseqCriterion, update: int
    ) -> Terms:
        # Step 6 of the game: the same with the languages swapped.
        for direction in sorted(self.loop.directions):
            name, pairs = str(direction), batch[str(direction)]
            if self.game:
                for term in self.game.play(
                    model, direction, pairs, batch[direction.source], update
                ):
                    yield name, term
            else:
                loss, size, log = criterion(model.of(direction), pairs)
                yield name, (loss, size, log | mix_of(pairs, pairs["nsentences"]))

    def validation_terms(
        self, batch: Batch, model: Translators, criterion: FairseqCriterion
    ) -> Terms:
        for d, own in {self.direction: batch, self.direction.reverse: _reversed(batch)}.items():
            loss, size, log = criterion(model.of(d), own)
            require(not loss.isnan(), f"the {d} translator's loss is NaN: train with a lower --lr")
            if not self.cfg.no_eval_bleu:
                options = SearchOptions(self.cfg.eval_beam, max_len_a=self.data.length_limit(d))
                search = self.validation_search(model.of(d), options)
                found = search(Sentences.sources_of(own)).best.tolist()
                log |= bleu_counts(self.texts[d.target], found, Sentences.targets_of(own), d.target)
            yield str(d), (loss, size, log)

    def report(self, by_network: dict[str, list[Log]], criterion: FairseqCriterion) -> None:
        # Plain `loss` and `bleu` cover all directions, but only -s to -t in `fairseq-validate`.
        covered = sorted(by_network) if self.progress else [str(self.direction)]
        for name, steps in by_network.items():
            logs.report(name, steps, covered)
        together = [log for name in covered for log in by_network[name]]
        if total(together, "sample_size"):
            FairseqTask.reduce_metrics(self, together, criterion)
        else:  # every batch was skipped
            metrics.log_scalar("loss", 0, weight=0)
        if self.progress and self.game and criterion.training:
            for direction in self.loop.directions:
                self.game.see_update(direction, logs.game_means(by_network[str(direction)]))
            if self.game.has_reached_reward:
                reward = self.game.monitor.reward
                self.progress.stop(f"the mean reward, {reward:.3f}, is at --stop-reward")

    def begin_valid_epoch(self, epoch: int, model: Translators) -> None:
        self.subsets_validated = 0

    def post_validate(self, model: Translators, stats: dict[str, float], *unused: object) -> None:
        # As in fairseq, the first of --valid-subset decides.
        if self.game and "bleu" in stats and not self.subsets_validated:
            self.game.monitor.see_bleu(stats["bleu"])
        self.subsets_validated += 1


def _reversed(batch: Batch) -> Batch:
    net_input, places = Sentences.targets_of(batch).as_net_input()
    order = places.argsort()
    target = Sentences(Sentences.sources_of(batch).tokens[order])
    return {
        "id": batch["id"][order],
        "nsentences": len(target),
        "ntokens": target.count,
        "net_input": net_input | {"prev_output_tokens": target.shifted},
        "target": target.tokens,
    }
