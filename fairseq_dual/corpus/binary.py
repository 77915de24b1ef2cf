"""fairseq's memory-mapped dataset files, written without the seconds that importing it takes."""

import shutil
import struct
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MAGIC = b"MMIDIDX\0\0"
_VERSION = 1
_HEADER = struct.Struct("<QBQ")  # the version, the type's code, and the number of sentences
_TYPE_CODES = {"uint16": 8, "uint32": 9}

# The split of the pairs that teach copying. As train1, it would stop fairseq's own task.
COPYING = "copying"


def dataset_prefix(folder: Path, split: str, source: str, target: str | None, lang: str) -> Path:
    """Where `fairseq-preprocess` puts one side; monolingual text has no target."""
    return folder / f"{split}.{source}-{target}.{lang}"


class DatasetWriter:
    def __init__(self, file: BinaryIO, symbols: int) -> None:
        self.file = file
        self.dtype = np.dtype("uint16" if symbols < 65_500 else "uint32")
        self.sizes = array("i")

    def add(self, tokens: ArrayLike, sizes: Sequence[int]) -> None:
        """Append sentences, given as all their tokens in a row and each one's length."""
        self.file.write(np.asarray(tokens, dtype=self.dtype).tobytes())
        self.sizes.extend(sizes)

    def index(self) -> list[bytes]:
        sizes = np.array(self.sizes, dtype=np.int32)
        offsets = (sizes.cumsum(dtype=np.int64) - sizes) * self.dtype.itemsize
        header = _HEADER.pack(_VERSION, _TYPE_CODES[self.dtype.name], len(sizes))
        return [_MAGIC, header, sizes.tobytes(), offsets.tobytes()]


@contextmanager
def write_dataset(prefix: Path, symbols: int) -> Iterator[DatasetWriter]:
    """Write `prefix`.bin and `prefix`.idx, for a dictionary of so many symbols."""
    with Path(f"{prefix}.bin").open("wb") as file:
        writer = DatasetWriter(file, symbols)
        yield writer
    with Path(f"{prefix}.idx").open("wb") as file:
        file.writelines(writer.index())


def concatenate(prefixes: list[Path], out: Path, symbols: int) -> None:
    with write_dataset(out, symbols) as dataset:
        for prefix in prefixes:
            with Path(f"{prefix}.bin").open("rb") as file:
                shutil.copyfileobj(file, dataset.file)
            dataset.sizes.frombytes(read_sizes(prefix).tobytes())


def read_sizes(prefix: Path) -> NDArray[np.int32]:
    """Each sentence's tokens."""
    with Path(f"{prefix}.idx").open("rb") as file:
        *_, count = _HEADER.unpack_from(file.read(len(_MAGIC) + _HEADER.size), len(_MAGIC))
        return np.fromfile(file, np.int32, count)
