"""`--arch style_transformer` (Dai et al. 2019): fairseq's Transformer, and a discriminator."""

from argparse import ArgumentParser, Namespace
from copy import copy

import torch
from fairseq.data import Dictionary
from fairseq.models import register_model, register_model_architecture
from fairseq.models import transformer as stock
from fairseq.modules import SinusoidalPositionalEmbedding
from torch import Tensor, nn

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require
from fairseq_dual.models.transformer import encode, is_plain_transformer
from fairseq_dual.style.models.base import StyleModel


@register_model("style_transformer")
class StyleTransformer(StyleModel):
    discriminator: "MultiClass | Conditional"

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        stock.TransformerModel.add_args(parser)
        kinds = ["conditional", "multi-class"]
        parser.add_argument("--discriminator", choices=kinds, help="default: multi-class")
        parser.add_argument("--discriminator-layers", type=int, help="default: the encoder's")

    def __init__(self, options: Namespace, dictionary: Dictionary) -> None:
        super().__init__(options, dictionary)
        task = Namespace(source_dictionary=self.dictionary, target_dictionary=self.dictionary)
        self.generator = stock.TransformerModel.build_model(options, task)
        require(
            is_plain_transformer(self.generator),
            "--arch style_transformer takes fairseq's plain layers: no LayerDrop, adaptive "
            "softmax, quantisation noise, projected output or activation checkpointing",
        )
        kind = Conditional if options.discriminator == "conditional" else MultiClass
        self.discriminator = kind(options, self)
        for stack in (self.generator.encoder, self.generator.decoder, self.discriminator.encoder):
            _start_from_sinusoids(stack.embed_positions)

    def prompt(self, text: Sentences, source: Tensor, target: Tensor) -> Sentences:
        return text.after(self.first_style + target[:, None])


class _Discriminator(nn.Module):
    """Each method returns −log P [N] of one verdict on text [N] and the numbers of styles [N]."""

    def __init__(self, options: Namespace, model: StyleModel, classes: int) -> None:
        super().__init__()
        options, width = copy(options), options.encoder_embed_dim
        options.encoder_layers = options.discriminator_layers
        table = stock.Embedding(len(model.dictionary), width, model.dictionary.pad())
        self.encoder = stock.TransformerEncoder(options, model.dictionary, table)
        self.output, self.first_style = nn.Linear(width, classes), model.first_style

    def nll(self, text: Sentences, first: Tensor, classes: Tensor) -> Tensor:
        """The class is read from the encoder's state at the symbol `first` [N], put in front."""
        text = text.after(first[:, None])
        logits = self.output(encode(self.encoder, text)[text.packing.rows[:, 0]])
        return nn.functional.cross_entropy(logits.float(), classes, reduction="none")


class MultiClass(_Discriminator):
    """Sees the text alone. Class 0 is "transferred", and the others are the styles."""

    def __init__(self, options: Namespace, model: StyleModel) -> None:
        super().__init__(options, model, 1 + len(model.styles))

    def accepts(self, text: Sentences, styles: Tensor) -> Tensor:
        return self.nll(text, torch.zeros_like(styles), styles + 1)

    def rejects(self, text: Sentences, styles: Tensor) -> Tensor:
        return self.nll(text, torch.zeros_like(styles), torch.zeros_like(styles))


class Conditional(_Discriminator):
    """Sees the text and a style, and says whether they fit."""

    def __init__(self, options: Namespace, model: StyleModel) -> None:
        super().__init__(options, model, 2)

    def accepts(self, text: Sentences, styles: Tensor) -> Tensor:
        return self.nll(text, self.first_style + styles, torch.ones_like(styles))

    def rejects(self, text: Sentences, styles: Tensor) -> Tensor:
        return self.nll(text, self.first_style + styles, torch.zeros_like(styles))


def _start_from_sinusoids(positions: nn.Module) -> None:
    """fairseq starts learned positions so faint that even copying takes long to learn."""
    if isinstance(positions, nn.Embedding):
        waves = SinusoidalPositionalEmbedding.get_embedding(*positions.weight.shape)
        positions.weight.data.copy_(waves)


@register_model_architecture("style_transformer", "style_transformer")
def published(options: Namespace) -> None:
    """The decoder and the discriminator follow the encoder's sizes."""

    def default(name: str, value: object) -> None:
        if getattr(options, name, None) is None:
            setattr(options, name, value)

    default("encoder_embed_dim", 256)
    width = options.encoder_embed_dim
    sizes = {"layers": 4, "embed_dim": width, "ffn_embed_dim": 4 * width, "attention_heads": 4}
    for name, value in (sizes | {"normalize_before": True, "learned_pos": True}).items():
        default(f"encoder_{name}", value)
        default(f"decoder_{name}", getattr(options, f"encoder_{name}"))
    default("discriminator", "multi-class")
    default("discriminator_layers", options.encoder_layers)
    default("dropout", 0.0)
    default("max_source_positions", 1024)
    default("max_target_positions", 1024)
    options.share_all_embeddings = True
    stock.base_architecture(options)
