import subprocess
import sys

KILLED = """
import os
from fairseq_dual.corpus.workers import new_pool
pool = new_pool()
print(sum(pool.map(abs, range(-9, 0))), flush=True)
os.kill(os.getpid(), 9)
"""


def test_workers_end_with_a_killed_command():
    # A pipe stays open for as long as any of them lives.
    done = subprocess.run([sys.executable, "-c", KILLED], stdout=subprocess.PIPE, timeout=60)
    assert (done.returncode, done.stdout) == (-9, b"45\n")
