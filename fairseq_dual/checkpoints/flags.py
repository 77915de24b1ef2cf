"""The `fairseq-train` flags that build a checkpoint's network again."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from typing import Any

from fairseq import models


def architecture_flags(options: dict[str, Any]) -> str:
    """Sizes are always given, as their defaults follow one another."""
    arguments, defaults = arguments_of(options["arch"])
    flags = [f"--arch {options['arch']}"]
    for argument in arguments:
        name, value = argument.dest, options.get(argument.dest)
        is_usual = value == defaults.get(name, value) and not name.endswith(("_dim", "_size"))
        if value is not None and not is_usual:
            flag = argument.option_strings[0]
            flags.append(f"{flag} {value}" if argument.nargs != 0 else flag * bool(value))
    return " ".join(filter(None, flags))


def arguments_of(arch: str) -> tuple[list[Action], dict[str, Any]]:
    """An architecture's flags, and its defaults."""
    parser, defaults = ArgumentParser(argument_default=SUPPRESS), Namespace()
    models.ARCH_MODEL_REGISTRY[arch].add_args(parser)
    models.ARCH_CONFIG_REGISTRY[arch](defaults)
    return parser._actions, vars(defaults)
