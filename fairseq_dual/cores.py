"""How much of the machine to take."""

import os

# A cluster job may own only a few of its machine's cores.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    """For arithmetic, which follows OMP_NUM_THREADS as torch does."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else CORES
