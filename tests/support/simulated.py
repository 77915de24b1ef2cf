"""A simulated GPU: CPU tensors that say they are on cuda:0, and refuse to mix with the others.

It takes the code's GPU branches, with the CPU's kernels and autocast rules. It knows nothing of
streams, memory, cuDNN or NCCL.
"""

from types import SimpleNamespace

import recorded
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
_SAYS = {"device": CUDA, "is_cuda": True, "is_cpu": False}
_MAY_MIX = {"copy_", "__getitem__", "__setitem__", "__set__", "_pack_padded_sequence"}
_MAY_MIX |= {"_has_compatible_shallow_copy_type", "lstm", "gru", "_pad_packed_sequence"}
_LENGTHS_LAST = {"_pack_padded_sequence", "_pad_packed_sequence"}  # and those stay on the host
_WAITS = {"item", "tolist", "nonzero", "cpu", "__bool__", "__int__", "__float__", "__index__"}


def _is_there(x):
    return getattr(x.untyped_storage(), "is_there", False)


def _put_there(result):
    for x in filter(torch.is_tensor, tree_leaves(result)):
        x.untyped_storage().is_there = True
    return result


def _is_cuda(place):
    return type(place) is int or str(place).startswith("cuda")


class Device(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        tensors = list(filter(torch.is_tensor, tree_leaves((args, kwargs))))
        there = any(map(_is_there, tensors))
        self.waits += there and name in _WAITS
        if name == "__get__" and there and function.__self__.__name__ in _SAYS:
            return _SAYS[function.__self__.__name__]
        if name in ("to", "cuda", "cpu", "type_as"):
            return self._move(name, *args, **kwargs)
        assert not (there and name in ("numpy", "__array__")), "NumPy can't read the device"
        if there and name not in _MAY_MIX:
            assert all(_is_there(x) or not x.dim() for x in tensors), f"{name} mixes devices"
        if name in ("__getitem__", "__setitem__"):
            assert _is_there(args[0]) or not there, "the device's indices, on the host"
        if kwargs.get("device") is not None and name != "_parse_to":
            there, kwargs["device"] = _is_cuda(kwargs["device"]), "cpu"
        result = function(*args, **kwargs)
        if name == "copy_" or not there:
            return result
        if name in ("as_tensor", "tensor") and not any(map(_is_there, tensors)):
            result = result.clone()
        _put_there(result[0] if name in _LENGTHS_LAST else result)
        return result

    def _move(self, name, x, *args, **kwargs):
        there, dtype = {"cuda": True, "cpu": False}.get(name, _is_there(x)), x.dtype
        for given in (*args, *kwargs.values()):
            if torch.is_tensor(given):
                there, dtype = _is_there(given), given.dtype
            elif isinstance(given, torch.dtype):
                dtype = given
            elif type(given) in (int, str, torch.device):
                there = _is_cuda(given)
        result = x.to(dtype, copy=there != _is_there(x))
        return _put_there(result) if there else result


def install(monkeypatch):
    """Make torch believe in the device. Work on it happens inside the `Device` returned."""
    card = SimpleNamespace(name="simulated", major=9, minor=0, total_memory=1 << 36)
    answers = {"is_available": True, "device_count": 1, "current_device": 0}
    answers |= {"get_device_capability": (9, 0), "get_device_properties": card, "get_arch_list": []}
    answers |= dict.fromkeys(["max_memory_allocated", "reset_peak_memory_stats", "set_device"], 0)
    answers |= dict.fromkeys(["get_rng_state", "set_rng_state", "is_current_stream_capturing"], 0)
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    for ask in (torch.is_autocast_enabled, torch.get_autocast_dtype):
        monkeypatch.setattr(torch, ask.__name__, lambda *_, ask=ask: ask("cpu"))
    start = torch.autocast.__init__
    monkeypatch.setattr(
        torch.autocast, "__init__", lambda x, device_type, *a, **k: start(x, "cpu", *a, **k)
    )
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)  # no pinned memory
    monkeypatch.setattr(torch.backends.cudnn, "is_acceptable", lambda x: False)
    monkeypatch.setattr(torch.cuda.amp, "GradScaler", lambda **x: torch.amp.GradScaler("cpu", **x))
    monkeypatch.setattr("fairseq_dual.models.graphs.Pool._record", recorded.record)
    return Device()
