"""Which search serves a model and its options, and ours behind fairseq's generator interface."""

import math
from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import torch
from fairseq.dataclass.configs import GenerationConfig
from fairseq.tasks import FairseqTask

from fairseq_dual.data.sentences import Batch, Sentences
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.search.fast import FastSearch
from fairseq_dual.search.networks import is_known
from fairseq_dual.search.stock import StockSearch
from fairseq_dual.search.types import Hypotheses, SearchOptions
from fairseq_dual.text.vocabulary import EOS

Search = Callable[[Sentences], Hypotheses]

_WIDEST_BEAM = 32  # each of our beams looks at every beam's slots, which costs the square
_SHARED = {field.name for field in fields(SearchOptions)} & set(vars(GenerationConfig()))
# These concern what is printed, not what is searched.
_HANDLED = _SHARED | {"_name", "unnormalized", "nbest", "sacrebleu", "no_seed_provided"}


def build_search(model: EncoderDecoder, options: SearchOptions) -> Search:
    return (FastSearch if _is_covered(model, options) else StockSearch)(model, options)


class Searches:
    """`build_search` with a memory, as a search holds its CUDA graphs."""

    def __init__(self, cuda_graphs: bool) -> None:
        self.cuda_graphs = cuda_graphs
        self.built: dict[tuple[EncoderDecoder, SearchOptions], Search] = {}

    def __call__(self, model: EncoderDecoder, options: SearchOptions) -> Search:
        key = model, replace(options, cuda_graphs=self.cuda_graphs)
        if key not in self.built:
            self.built[key] = build_search(*key)
        return self.built[key]

    def clear(self) -> None:
        self.built.clear()


class Generator:
    """What `fairseq-generate` and `fairseq-interactive` call."""

    symbols_to_strip_from_output = frozenset({EOS})

    def __init__(self, search: FastSearch) -> None:
        self.search = search

    @classmethod
    def build(
        cls, models: list[EncoderDecoder], args: Namespace, cuda_graphs: bool
    ) -> "Generator | None":
        """None if anything that was asked for needs fairseq's own generator."""
        defaults = vars(GenerationConfig())
        asked = {name: getattr(args, name, default) for name, default in defaults.items()}
        if len(models) > 1 or any(asked[n] != defaults[n] for n in asked.keys() - _HANDLED):
            return None
        if asked["temperature"] <= 0 or (asked["sampling_topk"] > 0 and not asked["sampling"]):
            return None  # fairseq explains these mistakes
        if asked["unnormalized"]:
            asked["lenpen"] = 0.0
        options = SearchOptions(**{name: asked[name] for name in _SHARED}, cuda_graphs=cuda_graphs)
        return cls(FastSearch(models[0], options)) if _is_covered(models[0], options) else None

    def generate(self, models: object, sample: Batch, **unused: object) -> list[list[dict]]:
        source = Sentences.sources_of(sample)
        # fairseq's length limit follows the batch's longest source.
        found = self.search(source, torch.full_like(source.lengths, source.tokens.size(1)))
        tokens, token_scores = found.tokens.cpu(), found.token_scores.cpu()
        scores, lengths = found.scores.cpu(), found.lengths.tolist()
        return [
            [
                {
                    "tokens": tokens[row, k, : lengths[row][k]],
                    "positional_scores": token_scores[row, k, : lengths[row][k]],
                    "score": scores[row, k],
                    "attention": None,
                    "alignment": None,
                }
                for k, score in enumerate(own)
                if k == 0 or score > -math.inf
            ]
            for row, own in enumerate(scores.tolist())
        ]


def build_generator(
    models: list[EncoderDecoder], args: Namespace, cuda_graphs: bool, **kwargs: Any
) -> Any:
    """Ours if it covers all that was asked for, or else fairseq's."""
    extras = kwargs.pop("extra_gen_cls_kwargs", None) or {}
    if not (any(kwargs.values()) or any(extras.values())) and (
        ours := Generator.build(models, args, cuda_graphs)
    ):
        return ours
    dictionary = models[0].decoder.dictionary
    task = Namespace(source_dictionary=dictionary, target_dictionary=dictionary)
    return FairseqTask.build_generator(task, models, args, extra_gen_cls_kwargs=extras, **kwargs)


def _is_covered(model: EncoderDecoder, options: SearchOptions) -> bool:
    return (
        is_known(model)
        and options.beam <= _WIDEST_BEAM
        and 2 * options.beam < len(model.decoder.dictionary)
    )
