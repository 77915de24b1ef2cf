"""A file's bytes to text, as they arrive."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fairseq_dual.errors import UserError, require

COMPRESSED = ("", ".gz", ".bz2", ".xz")  # how such files' names end
_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_BLOCK = 1 << 20
_SAMPLE = 20  # lines past ASCII; few, so that later damage is reported at its own line
# Most of their text is valid GB18030 too, so they must be told from it.
_RIVALS = ["big5", "cp1252", "utf_16_le", "utf_16_be"]


def name_of(path: Path | None) -> str:
    return str(path or "standard input")


def read_text(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """In pieces, from standard input for None. `encoding` is for what is not UTF-8 or UTF-16."""
    name, line = name_of(path), 1
    try:
        for text in _decode(_read_bytes(path), name, encoding):
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, errors="ignore").count("\n")
        raise UserError(
            f"{name}, line {line}: the bytes {error.object[error.start : error.end].hex(' ')} "
            f"are not {error.encoding} text; mend them, or give the file's --encoding"
        ) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the system's, not a decompressor's
            raise
        raise UserError(f"{name}, line {line}: damaged compressed file ({error})") from None


def _read_bytes(path: Path | None) -> Iterator[bytes]:
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        opener = next((x for magic, x in _OPENERS.items() if re.match(magic, stream.peek())), None)
        yield from iter(partial(opener(stream).read if opener else stream.read1, _BLOCK), b"")


def _decode(blocks: Iterator[bytes], name: str, given: str | None) -> Iterator[str]:
    """ASCII reads alike in all, so the choice waits for a whole line that is not ASCII."""
    held = b""
    for block in blocks:
        held += block
        if held.isascii() and b"\0" not in held:
            yield held.decode()
            held = b""
        elif not held[: held.rfind(b"\n") + 1].isascii() or b"\0" in held or len(held) > _BLOCK:
            break
    if held:
        yield from codecs.iterdecode(chain([held], blocks), _encoding(held, name, given))


def _encoding(opening: bytes, name: str, given: str | None) -> str:
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    # Imported here, so that training needs nothing that fairseq does not.
    from charset_normalizer import from_bytes

    # In Latin or Cyrillic script, it would pass for UTF-8.
    if 0 < opening.count(b"\n") <= opening.count(b"\n\0") + opening.count(b"\0\n"):
        require(given, f"{name}, line 1: looks like UTF-16 with no BOM; give its --encoding")
        return str(given)
    *whole, cut = opening.split(b"\n")
    sample = b"\n".join(islice((x for x in whole if not x.isascii()), _SAMPLE)) or cut
    # Mongolian script and legacy fonts look like noise to it, so no match is too noisy.
    matches = from_bytes(
        sample, cp_isolation=["utf_8", "gb18030", "gb2312", *_RIVALS], threshold=99.0
    )
    if any("utf_8" in match.could_be_from_charset for match in matches) or _is_damaged_utf8(sample):
        return "utf_8"
    # A line or two says little. But everyday Chinese is GB2312, which other text seldom fits.
    is_everyday = any("gb2312" in x.could_be_from_charset for x in matches)
    is_best = (best := matches.best()) is not None and "gb18030" in best.could_be_from_charset
    # Anything else is refused, at its first bytes that are not UTF-8.
    return given or ("gb18030" if is_best or is_everyday else "utf_8")


def _is_damaged_utf8(sample: bytes) -> bool:
    """Cyrillic in UTF-8 with a stray byte is valid GB18030, and would be read as Chinese."""
    wide = re.sub(r"[\0-\x7f]", "", sample.decode(errors="replace"))
    return 8 * wide.count("\ufffd") < len(wide)
