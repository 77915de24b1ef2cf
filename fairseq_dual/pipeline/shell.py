"""Running a step's command."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Generator
from pathlib import Path

from fairseq_dual.errors import UserError
from fairseq_dual.pipeline.step import Step

_ERROR = re.compile(r"[\w.]*Error: |fairseq-dual \w+: ")
_SET_PARENT_DEATH_SIGNAL = 1  # of Linux's prctl


def output_of(step: Step, folder: Path) -> Generator[str, None, None]:
    """Its lines as they come, which also go to its log."""
    log = folder / step.log
    log.parent.mkdir(parents=True, exist_ok=True)
    # The commands of this environment, even if it was never activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    last = error = ""
    with (
        log.open("a", encoding="utf-8", buffering=1) as file,
        subprocess.Popen(
            f"exec {step}",
            shell=True,
            cwd=folder,
            env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                file.write(line)
                last = line.strip() or last
                error = last if _ERROR.match(last) else error  # warnings may follow it
                yield line
        except BaseException:
            process.kill()
            raise
    if process.returncode < 0:
        error = f"it was ended by {signal.Signals(-process.returncode).name}"
    if process.returncode:
        cause = (error or last).removeprefix("fairseq_dual.errors.UserError: ")
        raise UserError(f"{step.name} failed: {cause}\nIts log is {log}")


def _end_with_parent() -> None:
    """Or a killed run's training would go on, beside that of the run which resumes it."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
