import os
import subprocess
import sys

import pytest
import torch

MANY_SHAPES = """
import resource, torch, fairseq_dual.plugin
x, weight = torch.randn(900, 128), torch.randn(2744, 128)
for rows in range(900, 400, -1):
    torch.ops.mkldnn._linear_pointwise(x[:rows], weight, None, "none", [], "")
    torch.ops.mkldnn._linear_pointwise(x[:rows], weight[:512], None, "none", [], "")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


@pytest.mark.slow
@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_kernels_of_past_shapes_do_not_pile_up():
    def megabytes(**capacities):
        others = {name: x for name, x in os.environ.items() if "CACHE_CAPACITY" not in name}
        return int(
            subprocess.check_output([sys.executable, "-c", MANY_SHAPES], env=others | capacities)
        )

    stock = megabytes(LRU_CACHE_CAPACITY="1024", ONEDNN_PRIMITIVE_CACHE_CAPACITY="1024")
    assert megabytes() < stock - 200
