"""Output folders: written whole or not at all, and marked with a format version."""

import errno
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require

MANIFEST = "fairseq_dual.json"
FORMAT = 2
DRAFT = ".unfinished-"


def translator_path(folder: Path, direction: Direction) -> Path:
    return folder / f"{direction}.pt"


def language_model_path(folder: Path, lang: str) -> Path:
    return folder / f"lm.{lang}.pt"


def ctranslate2_path(folder: Path, network: Direction | str) -> Path:
    """A direction's translator or a language's model, in CTranslate2's format."""
    name = str(network) if isinstance(network, Direction) else f"lm.{network}"
    return folder / "ctranslate2" / name


def split_of_test(number: int) -> str:
    return f"test{number or ''}"


def tested_splits(data: Path, lang: str) -> list[str]:
    """A data folder's test sets, or valid if it has none."""
    names = map(split_of_test, count())
    return list(takewhile(lambda x: (data / f"text/{x}.{lang}").exists(), names)) or ["valid"]


def contents(folder: Path) -> list[Path]:
    """Without what a new disk or a killed command has left there."""
    return [x for x in folder.iterdir() if x.name != "lost+found" and DRAFT not in x.name]


def digest_of(paths: Iterable[Path]) -> str:
    """Of the files' contents."""
    digest = blake2b(digest_size=8)
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def require_free(path: Path) -> None:
    if path.exists() and (path.is_file() or contents(path)):
        raise UserError(f"{path} already exists: remove it, or choose another --out")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder that becomes `path` if the block succeeds."""
    require_free(path)
    path = path.resolve()
    # A folder that exists may be a mount point, or someone's working folder, so it must stay.
    home = path if path.exists() else path.parent
    draft = home / f".{path.name}{DRAFT}{uuid.uuid4().hex[:8]}"
    draft.mkdir(parents=True)
    try:
        yield draft
        if home == path:
            require_free(path)
            for entry in sorted(draft.iterdir(), key=lambda x: x.name == MANIFEST):
                entry.rename(path / entry.name)
        else:
            draft.replace(path)
    except OSError as error:
        require(error.errno != errno.ENOSPC, f"the disk is full, so {path} was not written")
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_manifest(folder: Path, **entries: Any) -> None:
    text = json.dumps({"format": FORMAT, **entries}, indent=2)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """What `prepare` or `export` recorded; empty for a folder from `fairseq-preprocess`."""
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: copy it again") from error
    if manifest["format"] > FORMAT:
        raise UserError(
            f"{path} has format {manifest['format']} and this release reads up to {FORMAT}: "
            "upgrade fairseq_dual"
        )
    return manifest
