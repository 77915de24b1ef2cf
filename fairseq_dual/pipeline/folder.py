"""A run's folder: one command at a time, and a record from which a killed one goes on."""

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fairseq_dual.errors import UserError, require
from fairseq_dual.folders import DRAFT, contents

_RECORD, _NEW_RECORD, _LOCK = "run.json", ".run.json", ".lock"


@dataclass
class Record:
    request: dict[str, Any]
    recipe: dict[str, Any] | None = None
    finished: dict[str, float | None] = field(default_factory=dict)  # with the best valid BLEU
    lengths: dict[str, int] = field(default_factory=dict)  # updates of training that has begun
    seconds: float = 0.0
    speed: float | None = None  # tokens of supervised batches a second
    corrections: dict[str, float] = field(default_factory=dict)  # of each kind's estimates


@dataclass
class RunFolder:
    path: Path
    record: Record

    @classmethod
    def read(cls, path: Path, request: dict[str, Any]) -> "RunFolder":
        require(not path.is_file(), f"{path} is a file: choose another --out")
        if not (path / _RECORD).exists():
            others = path.exists() and {x.name for x in contents(path)} - {_LOCK, _NEW_RECORD}
            require(not others, f"{path} holds other files: choose another --out")
            return cls(path, Record(request))
        try:
            record = Record(**json.loads((path / _RECORD).read_bytes()))
        except (TypeError, ValueError):
            raise UserError(f"{path / _RECORD} is damaged: choose another --out") from None
        if "data" not in record.finished:  # so a mistyped name can be mended
            return cls(path, Record(request))
        require(
            record.request == request,
            f"{path} was started with another corpus or other settings: choose another --out",
        )
        return cls(path, record)

    def save(self) -> None:
        (self.path / _NEW_RECORD).write_text(json.dumps(asdict(self.record), indent=1), "utf-8")
        (self.path / _NEW_RECORD).replace(self.path / _RECORD)

    def remove(self, patterns: tuple[str, ...]) -> None:
        for path in [x for pattern in patterns for x in self.path.glob(pattern)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def require_disk(self, gb: float) -> None:
        """What the folder holds already counts toward it."""
        held = sum(x.stat().st_size for x in self.path.rglob("*") if x.is_file())
        room = (shutil.disk_usage(self.path).free + held) / 1e9
        require(
            room >= gb,
            f"this run needs {gb:,.10g} GB, and {self.path} has room for {room:,.1f}: "
            "choose another --out",
        )


@contextmanager
def claimed(path: Path, request: dict[str, Any]) -> Iterator[RunFolder]:
    RunFolder.read(path, request)  # before anything is written into a stranger's folder
    path.mkdir(parents=True, exist_ok=True)
    with (path / _LOCK).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is training into {path}: wait, or stop it") from None
        folder = RunFolder.read(path, request)
        folder.save()
        folder.remove((f"**/.*{DRAFT}*",))
        yield folder
