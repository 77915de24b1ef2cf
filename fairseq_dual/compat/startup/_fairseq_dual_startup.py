"""On Python 3.14 or torch 2.16, no build of fairseq can be imported, so none reaches `--user-dir`.

Python runs this file as it starts, through fairseq_dual.pth. It imports next to nothing, and
does nothing until one of the modules in `_MENDS` is imported.
"""

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType, NoneType, UnionType

Run = Callable[[ModuleType], None]


def _fairseq(run: Run, module: ModuleType) -> None:
    import dataclasses

    import torch

    # Python 3.15 dropped this name, and torch 2.16 the compiler of a few small functions.
    vars(dataclasses).setdefault("_MISSING_TYPE", type(dataclasses.MISSING))
    vars(torch.jit).setdefault("script", lambda function: function)
    run(module)


def _fairseq_flags(run: Run, module: ModuleType) -> None:
    """fairseq knows `Optional[X]` by how it prints, which from Python 3.14 on is `X | None`."""
    run(module)
    stock = module.interpret_dc_type

    def interpret(kind: object) -> object:
        if isinstance(kind, UnionType) and NoneType in kind.__args__:
            return kind.__args__[0]
        return stock(kind)

    vars(module)["interpret_dc_type"] = interpret


def _hydra_flags(run: Run, module: ModuleType) -> None:
    """Python 3.14 checks help texts, and one in fairseq's Hydra, 1.3.2, is not a string."""
    import argparse

    class Parser(argparse.ArgumentParser):
        def _check_help(self, action: argparse.Action) -> None:
            pass

    run(module)
    vars(module)["argparse"] = own = ModuleType("argparse")
    vars(own).update(vars(argparse), ArgumentParser=Parser)


def _threads(run: Run, module: ModuleType) -> None:
    """Beside other jobs, torch's idle threads spin away the time of the one that they wait for.

    This is read as torch is imported, which a command does long before it reaches `--user-dir`.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    run(module)


_MENDS = {
    "fairseq_cli": _threads,
    "fairseq_dual.cli": _threads,
    "fairseq": _fairseq,
    "fairseq.dataclass.utils": _fairseq_flags,
    "hydra._internal.utils": _hydra_flags,
}


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in _MENDS:
            return None
        others = (x for x in sys.meta_path if x is not _Finder)
        spec = next(filter(None, (x.find_spec(name, path) for x in others)), None)  # type: ignore[arg-type]
        if spec and spec.loader:
            run = spec.loader.exec_module
            vars(spec.loader)["exec_module"] = lambda module: _MENDS[name](run, module)
        return spec


sys.meta_path.insert(0, _Finder)
