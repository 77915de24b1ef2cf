"""A self-contained folder that rewrites raw text: the model, its dictionary and segmenter."""

from pathlib import Path

from fairseq_dual.checkpoints.averaging import add_to_mean
from fairseq_dual.checkpoints.building import build_frozen
from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.checkpoints.writing import write_stock_checkpoint
from fairseq_dual.errors import require
from fairseq_dual.folders import new_folder
from fairseq_dual.inference.folder import describe_model, longest_sentence
from fairseq_dual.inference.settings import Settings
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.style.engine import WEIGHTS
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.names import directions, parse_styles


def export_styles(data_path: Path, paths: list[Path], out: Path) -> None:
    """Several checkpoints are averaged."""
    first = Checkpoint(paths[0])
    require(first.task == "style_transfer", f"{first.path} is not from --task style_transfer")
    data = StyleFolder(data_path, parse_styles(first.task_options["styles"]))
    model = build_frozen(first, data.dictionary, data.dictionary)
    for count, other in enumerate(map(Checkpoint, paths[1:]), 2):
        model.require_own(other.weights)
        add_to_mean(first.weights, other.weights, count, other, first)
    model.load_state_dict(first.weights)
    longest = longest_sentence(data.text("train", style) for style in data.styles)
    settings = Settings(min(longest, *model.max_positions()), SearchOptions.max_len_a)
    with new_folder(out) as folder:
        task = {"_name": "style_transfer", "data": ".", "styles": ",".join(data.styles)}
        write_stock_checkpoint(folder / WEIGHTS, model, first.model_options, task)
        every = dict.fromkeys(directions(data.styles), settings)
        describe_model(folder, data, every, styles=data.styles)
