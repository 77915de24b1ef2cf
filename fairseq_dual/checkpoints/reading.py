"""Reading checkpoints, and making sure that they belong with the data."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.data.data_utils import infer_language_pair
from omegaconf import OmegaConf

import fairseq_dual.compat  # noqa: F401
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction, Loop
from fairseq_dual.errors import UserError, require
from fairseq_dual.models.joint import Weights, direction_prefix, fingerprint, fingerprint_key
from fairseq_dual.text.segmenter import dictionary_path

# Options that change what the weights mean without changing their shapes.
_UNSEEN_OPTIONS = (
    "activation_fn",
    "decoder_attention_heads",
    "decoder_normalize_before",
    "encoder_attention_heads",
    "encoder_normalize_before",
    "no_scale_embedding",
    "no_token_positional_embeddings",
    "share_all_embeddings",
    "share_decoder_input_output_embed",
)


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise UserError(f"there is no checkpoint {path}")
        try:
            state = checkpoint_utils.load_checkpoint_to_cpu(str(path))
        except Exception as error:
            raise UserError(
                f"{path} is cut short, or is not a fairseq checkpoint of plain data: "
                "use another, or copy it again"
            ) from error
        self.weights: Weights = state["model"]
        self.model_options = _as_dict(state["cfg"]["model"])
        self.task_options = _as_dict(state["cfg"]["task"])
        self.criterion_options = _as_dict(state["cfg"]["criterion"])
        self.task_state: dict[str, Any] = state.get("task_state") or {}
        self.updates: int = state["optimizer_history"][-1]["num_updates"]

    @property
    def task(self) -> str:
        return self.task_options["_name"]

    @property
    def direction(self) -> Direction:
        langs = self.task_options.get("source_lang"), self.task_options.get("target_lang")
        if not all(langs) and self._data.is_dir():
            langs = infer_language_pair(str(self._data))
        if not (langs[0] and langs[1]):
            raise UserError(f"{self.path} is not a translator that names its languages")
        return Direction(langs[0], langs[1])

    @property
    def language_models(self) -> dict[str, str | None]:
        """The paths that a dual run was given, by language."""
        options = self.criterion_options
        paths = [options.get("source_lm"), options.get("target_lm")]
        langs = Loop.of(*self.direction, self.task_options.get("via")).langs
        return dict(zip(langs, paths + (options.get("via_lm") or "").split(","), strict=False))

    @property
    def _data(self) -> Path:
        return Path(str(self.task_options.get("data")).split(":")[0])

    def translator_weights(self, direction: Direction, data: DataFolder) -> Weights:
        """One direction's weights, from a checkpoint of our task or a stock one."""
        if self.task != "dual_translation":
            if self.direction != direction:
                raise UserError(
                    f"{self.path} translates {self.direction}, not {direction}: "
                    "is the order of the checkpoints wrong?"
                )
            for lang in direction:
                self.require_dictionary(data, lang, f"dict.{lang}.txt")
            return dict(self.weights)
        for lang in direction:
            saved = self.weights.get(fingerprint_key(lang), torch.empty(0))
            if saved.tolist() != fingerprint(data.dictionaries[lang]).tolist():
                raise UserError(
                    f"{self.path} was not trained with {dictionary_path(data.path, lang)}: "
                    "give the data folder that it was trained on"
                )
        prefix = direction_prefix(direction)
        own = {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}
        require(own, f"{self.path} has no {direction} translator: check -s, -t and --via")
        return own

    def require_options(self, options: Namespace) -> None:
        for name in _UNSEEN_OPTIONS:
            saved, wanted = self.model_options.get(name), getattr(options, name, None)
            if None not in (saved, wanted) and saved != wanted:
                raise UserError(
                    f"{self.path} was trained with --{name.replace('_', '-')} {saved}, not "
                    f"{wanted}: give the architecture that it was trained with"
                )

    def require_dictionary(self, data: DataFolder, lang: str, name: str) -> None:
        """Stock checkpoints hold no dictionary: it is beside them, or where they were trained."""
        for path in (self.path.with_name(name), self._data / name):
            if path.is_file():
                return data.require_same(lang, path, self.path)
        raise UserError(
            f"{self.path} was trained with {self._data / name}, which is not there to check: "
            f"copy that file into {self.path.parent}"
        )


def checkpoints_by_direction(
    paths: str, directions: list[Direction] | None = None
) -> dict[Direction, Checkpoint]:
    """One checkpoint of our task, or a stock one for each direction, joined by commas."""
    checkpoints = [Checkpoint(Path(path)) for path in paths.split(",")]
    directions = directions or [checkpoints[0].direction, checkpoints[0].direction.reverse]
    if [checkpoint.task for checkpoint in checkpoints] == ["dual_translation"]:
        checkpoints *= len(directions)
    if len(checkpoints) != len(directions):
        raise UserError(
            f"{paths}: give one dual_translation checkpoint, or translation checkpoints for "
            f"{' and '.join(map(str, directions))}, in that order and joined by a comma"
        )
    return dict(zip(directions, checkpoints, strict=True))


def load_weights(model: torch.nn.Module, weights: Weights, path: Path) -> None:
    """Load them, or name the first that does not fit."""
    model.upgrade_state_dict(weights)  # type: ignore[operator]
    shapes = [{k: tuple(v.shape) for k, v in w.items()} for w in (weights, model.state_dict())]
    for name in sorted(shapes[0].keys() | shapes[1].keys()):
        saved, wanted = (shape.get(name, "absent") for shape in shapes)
        if saved != wanted and not name.endswith("_float_tensor"):
            raise UserError(
                f"{path} does not fit this model: {name} is {saved} there and {wanted} here; "
                "give the --arch, sizes and data that it was trained with"
            )
    model.load_state_dict(weights, strict=False)


def _as_dict(options: Any) -> dict[str, Any]:
    if OmegaConf.is_config(options):
        options = OmegaConf.to_container(options, resolve=True, enum_to_str=True)
    return dict(vars(options) if isinstance(options, Namespace) else options or {})
