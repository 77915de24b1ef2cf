"""A CUDA graph's rules on a CPU: a fixed list of operations on fixed tensors."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_ASK_THE_HOST = (torch.ops.aten._local_scalar_dense.default, torch.ops.aten.nonzero.default)


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.before = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation not in _ASK_THE_HOST
        if operation._schema.is_mutable:
            self.before += [(x, x.clone()) for x in tree_leaves(args[0])]
        result = operation(*args, **kwargs or {})
        self.calls.append((operation, args, kwargs or {}, result))
        return result

    @torch.inference_mode()
    def replay(self):
        with torch.autocast("cpu", enabled=False), torch._C.DisableTorchFunction():
            for operation, args, kwargs, result in self.calls:
                new = operation(*args, **kwargs)
                for place, value in zip(tree_leaves(result), tree_leaves(new), strict=True):
                    if torch.is_tensor(place) and place.data_ptr() != value.data_ptr():
                        place.copy_(value)


def record(pool, work):
    """In place of `Pool._record`. Like a capture, it leaves every tensor as it was."""
    with torch.random.fork_rng([]), Recording() as recording:
        work()
    for x, value in reversed(recording.before):
        x.data.copy_(value)
    return recording.replay
