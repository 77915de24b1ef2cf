import os
import subprocess
import sys

import pytest
import torch

MANY_SHAPES = """
import torch, fairseq_dual.plugin
megabytes = lambda: int(open("/proc/self/statm").read().split()[1]) // 256
x, weight = torch.randn(900, 128), torch.randn(2744, 128)
for rows in range(900, 400, -1):
    torch.ops.mkldnn._linear_pointwise(x[:rows], weight, None, "none", [], "")
    torch.ops.mkldnn._linear_pointwise(x[:rows], weight[:512], None, "none", [], "")
    if rows == 850:
        before = megabytes()
print(megabytes() - before)
"""


@pytest.mark.slow
@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_kernels_of_past_shapes_do_not_pile_up():
    """With caches of 1,024, pip's torch grows by several hundred megabytes."""
    others = {name: x for name, x in os.environ.items() if "CACHE_CAPACITY" not in name}
    assert int(subprocess.check_output([sys.executable, "-c", MANY_SHAPES], env=others)) < 150
