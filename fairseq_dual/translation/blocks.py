"""A long job in blocks, which processes on any machines share, and which outlive a kill."""

import shutil
import uuid
from collections.abc import Callable, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from tqdm import tqdm

from fairseq_dual.folders import new_folder, read_manifest, require_free

Arrays = dict[str, NDArray[Any]]


class Shard(NamedTuple):
    id: int = 0
    of: int = 1


class Blocks:
    """Finished blocks wait in a hidden folder beside `out`, under a name made of the `settings`."""

    def __init__(self, out: Path, settings: str, jobs: Mapping[str, Callable[[], Arrays]]) -> None:
        self.out, self.jobs = out, jobs
        self.job = blake2b(settings.encode(), digest_size=8).hexdigest()
        self.folder = out.resolve().with_name(f".{out.resolve().name}.blocks")
        if not self._is_finished:
            require_free(out)

    def work(self, shard: Shard) -> None:
        for name in tqdm(list(self.jobs)[shard.id :: shard.of], unit="block", disable=None):
            if not (self._is_finished or self._path(name).exists()):
                arrays: Any = self.jobs[name]()
                self.folder.mkdir(parents=True, exist_ok=True)
                draft = self.folder / f"{uuid.uuid4().hex}.npz"
                np.savez(draft, **arrays)
                draft.replace(self._path(name))

    def read(self, name: str) -> Arrays:
        with np.load(self._path(name)) as arrays:
            return dict(arrays)

    def finish(self, assemble: Callable[[Path], None]) -> int:
        """Write `out` if every block is there, and return how many are not."""
        try:
            with FileLock(self.folder / "lock"):  # two shards may end at once
                if not self._is_finished:
                    if missing := sum(not self._path(name).exists() for name in self.jobs):
                        return missing
                    with new_folder(self.out) as folder:
                        assemble(folder)
        except OSError:
            if not self._is_finished:  # or else another shard has removed the lock's folder
                raise
        shutil.rmtree(self.folder, ignore_errors=True)
        return 0

    @property
    def _is_finished(self) -> bool:
        return read_manifest(self.out).get("job") == self.job

    def _path(self, name: str) -> Path:
        return self.folder / f"{self.job}.{name}.npz"
