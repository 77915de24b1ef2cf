"""What both architectures are: a generator that is told the styles, and a discriminator."""

from argparse import Namespace
from copy import deepcopy

import torch
from fairseq.data import Dictionary
from fairseq.tasks import FairseqTask
from fairseq.tasks.translation import TranslationTask
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.joint import EncoderDecoder, JointModel, Weights, fingerprint
from fairseq_dual.models.scoring import score
from fairseq_dual.search.choice import Search
from fairseq_dual.style.names import parse_styles
from fairseq_dual.text.vocabulary import UNK


class StyleModel(JointModel):
    """A style is a symbol before the source, so any search can run the generator."""

    generator: EncoderDecoder
    discriminator: torch.nn.Module
    names = "generator", "discriminator"

    def __init__(self, options: Namespace, dictionary: Dictionary) -> None:
        super().__init__()
        self.styles = parse_styles(options.styles)
        self.first_style = len(dictionary)
        self.dictionary = deepcopy(dictionary)
        for style in self.styles:
            self.dictionary.add_symbol(f"<style {style}>")
        self.dictionary.pad_to_multiple_(32)
        self.register_buffer("fingerprint", fingerprint(self.dictionary))

    @classmethod
    def build_model(cls, options: Namespace, task: FairseqTask) -> "StyleModel":
        require(
            not isinstance(task, TranslationTask), "a model of styles needs --task style_transfer"
        )
        return cls(options, task.target_dictionary)

    def of(self, direction: Direction) -> EncoderDecoder:
        return self.generator

    def prompt(self, text: Sentences, source: Tensor, target: Tensor) -> Sentences:
        """What the generator reads, given the numbers [N] of the text's styles and the wanted."""
        raise NotImplementedError

    def prompt_for(self, text: Sentences, direction: Direction) -> Sentences:
        for style in direction:
            require(style in self.styles, f"the model knows {', '.join(self.styles)}, not {style}")
        source, target = (torch.full_like(text.lengths, self.styles.index(s)) for s in direction)
        return self.prompt(text, source, target)

    def nll(self, text: Sentences, given: Sentences, styles: Tensor) -> Tensor:
        """−log P(text | given, styles) [N]"""
        return -score(self.generator, self.prompt(given, styles, styles), text).log_probs

    def rewrite(self, text: Sentences, direction: Direction, search: Search) -> list[list[int]]:
        found = search(self.prompt_for(text, direction)).best.tokens
        return Sentences(found.masked_fill(found >= self.first_style, UNK)).tolist()

    def max_positions(self) -> tuple[int, int]:
        limit = min(self.generator.max_positions()) - 2  # for the styles' symbols
        return limit, limit

    def require_own(self, weights: Weights) -> None:
        saved = weights.get("fingerprint", torch.empty(0))
        require(
            saved.tolist() == self.fingerprint.tolist(),
            "the checkpoint was not trained on these styles with this dictionary: "
            "give its own data folder and --styles",
        )
