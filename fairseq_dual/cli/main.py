"""The entry point. Only the chosen command is imported, so the text commands start at once."""

import argparse
import io
import logging
import os
import sys
from importlib import import_module

from fairseq_dual import __version__
from fairseq_dual.errors import UserError

COMMANDS = {
    "train": "from raw files to a model and a table of scores",
    "prepare": "turn raw text into a data folder",
    "encode": "segment raw text into a dictionary's symbols",
    "decode": "join symbols into raw text",
    "backtranslate": "make pseudo pairs from the monolingual text",
    "export": "average checkpoints into a self-contained model folder",
    "translate": "translate raw text with a model folder",
    "filter": "score sentence pairs with a model, and keep the sound ones",
    "score": "score translations with BLEU and chrF",
    "evaluate": "score style transfer: accuracy, BLEU and perplexity",
    "report": "write a run's scores, curves and samples as a page and as tables",
}


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    # Before fairseq is imported, which would turn its own chatter on.
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    parser = argparse.ArgumentParser(prog="fairseq-dual")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = import_module(f"fairseq_dual.cli.{name}")
            module.add_arguments(command)
            chosen = command
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)  # prints the help, or what is wrong
    # Intermixed, so that an optional file may follow the options.
    args = chosen.parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        module.run(args)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough: spare Python's last flush its complaint.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UserError, OSError) as error:
        sys.exit(f"fairseq-dual {args.command}: {error}")
    except ModuleNotFoundError as error:
        if error.name != "fairseq":
            raise
        sys.exit(f'fairseq-dual {args.command} needs fairseq: pip install ".[fairseq]" adds it')
    except KeyboardInterrupt:
        sys.exit(130)
