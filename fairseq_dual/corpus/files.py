"""Finding the files that a prefix names. None that it names is passed over in silence."""

import glob
import logging
from collections.abc import Iterable
from pathlib import Path

from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.text.decoding import COMPRESSED
from fairseq_dual.text.languages import resolve

logger = logging.getLogger(__name__)

PAIR_FORMATS = (".tsv", ".csv", ".jsonl", ".tmx")


def find_side(prefix: str, lang: str) -> Path | None:
    """The file of `zh_CN` may be named for `zh-CN`."""
    names = {f"{prefix}.{lang}", f"{prefix}.{lang.replace('_', '-')}"}
    return _only(name + end for name in sorted(names) for end in ("", ".txt", ".xml"))


def find_table(prefix: str) -> Path | None:
    """A file that is named in full stands alone."""
    return (
        Path(prefix)
        if Path(prefix).is_file()
        else _only(prefix + end for end in ("", *PAIR_FORMATS))
    )


def kind_of(path: Path) -> str:
    """The suffix under any that compression added."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def prefix_of_leg(prefix: str, leg: Direction) -> str:
    """In a loop, two neighbours have files of their own, or one corpus is aligned in all."""
    for named in (f"{prefix}.{leg}", f"{prefix}.{leg.reverse}"):
        if find_table(named) or any(find_side(named, lang) for lang in leg):
            return named
    return prefix


def warn_of_unread(prefix: str, langs: Iterable[str], read: Iterable[Path | None]) -> None:
    name, langs = Path(prefix).name, list(langs)
    for path in sorted(set(Path(prefix).parent.glob(f"{glob.escape(name)}.*")) - set(read)):
        code = path.name.removeprefix(f"{name}.").partition(".")[0]
        if code in langs:
            logger.warning(f"{path} is not read: its name ends in no known format")
        elif (lang := resolve(code, langs)) in langs:
            logger.warning(f"{path} is not read: to be, its name must have {lang} for {code}")


def _only(names: Iterable[str]) -> Path | None:
    paths = (Path(name + end) for name in names for end in COMPRESSED)
    found = [path for path in paths if path.is_file()]
    require(len(found) < 2, f"{' and '.join(map(str, found))} have one name: move all but one")
    return next(iter(found), None)
