"""What `released/make.sh` stored, and the flags that go with it."""

import tarfile
from pathlib import Path

from commands import PLUGIN, TASK, logged, train

ARCHIVES = {x.name.split(".")[0]: x for x in Path(__file__).parents[1].glob("released/*.tar.xz")}

_SIZES = "layers 1", "embed-dim 16", "ffn-embed-dim 32", "attention-heads 2", "normalize-before"
PAIR = f"{TASK} -s aa -t bb --arch transformer --share-decoder-input-output-embed " + " ".join(
    f"--{side}-{size}" for side in ("encoder", "decoder") for size in _SIZES
)
SUPERVISED = f"{PAIR} --criterion label_smoothed_cross_entropy"
GAME = (
    f"{PAIR} --criterion dual_reinforce --warm-start supervised/checkpoint_last.pt "
    "--source-lm lm.aa/checkpoint_last.pt --target-lm lm.bb/checkpoint_last.pt"
)
_STYLES = (
    f"{PLUGIN} --task style_transfer --styles cold,hot --discriminator-steps 1 --generator-steps 1"
)
STYLE_TRANSFORMER = (
    f"{_STYLES} --arch style_transformer --criterion style_transfer --encoder-layers 1 "
    "--encoder-embed-dim 16 --max-source-positions 32 --max-target-positions 32"
)
CROSS_ALIGNMENT = (
    f"{_STYLES} --arch cross_alignment --criterion cross_alignment --embed-dim 8 "
    "--content-dim 12 --style-dim 4 --filters 2"
)
_ANNEALED = "--pseudo-data pseudo --warm-start supervised/checkpoint_last.pt --pseudo-share 0.5"
GAINS = "--optimizer muon --share-directions --joined-share 0.3 --bpe-dropout 0.1"
_LOOP = f"{PAIR} --via cc --criterion dual_reinforce --dual-alpha 0 --dual-k 2 --batch-size 8"
# Each kind of training: its data folder and its flags.
KINDS = {
    "supervised": ("data", f"{SUPERVISED} --label-smoothing 0.1"),
    "annealed": ("data", f"{SUPERVISED} {_ANNEALED}"),
    "shared": ("data", f"{SUPERVISED} {GAINS}"),
    "imitation": ("data", GAME),
    "reinforce": ("data", f"{GAME} --reward-baseline none"),
    "online": ("data", f"{GAME} --policy-weight 0 --real-share 0.25"),
    "loop": ("loop", _LOOP),
    "style_transformer": ("styles", f"{STYLE_TRANSFORMER} --pretrain-updates 1 --word-dropout 0.1"),
    "cross_alignment": ("styles", f"{CROSS_ALIGNMENT} --pretrain-updates 1"),
}


def unpack(name, folder, monkeypatch):
    """It becomes the working folder, as the checkpoints name their files by relative paths."""
    with tarfile.open(ARCHIVES[name]) as archive:
        archive.extractall(folder)
    monkeypatch.chdir(folder)


def updates(data, save_dir, flags):
    """The log of each update."""
    output = train(data, save_dir, "--log-interval 1 --disable-validation", task=flags)
    return logged(output, "train_inner")
