"""Which encoding a file is in. A wrong guess would garble it, so what is in doubt is refused."""

import codecs
import math
import re
from itertools import islice

from fairseq_dual.errors import require

_SAMPLE = 20  # lines past ASCII; few, so that later damage is reported at its own line
# Most of their text is valid GB18030 too, so they must be told from it.
_RIVALS = ["big5", "cp1251", "cp1252", "utf_16_le", "utf_16_be"]
# Not the UTFs or GB2312: files that declare those are often in another.
_DECLARATION = re.compile(
    rb"""(?i)<\?xml[^>]*encoding=["'](iso-8859-[1-9]|windows-125\d|big5|koi8-r|shift_jis)["']"""
)


def declared_in(opening: bytes) -> str | None:
    """The encoding that an XML file names."""
    return match[1].decode() if (match := _DECLARATION.match(opening)) else None


def encoding_of(opening: bytes, name: str, given: str | None) -> str:
    """UTF-8 for what fits nothing: the file is then refused at its first bytes that are not."""
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    # In Latin or Cyrillic script, it would pass for UTF-8.
    if 0 < opening.count(b"\n") <= opening.count(b"\n\0") + opening.count(b"\0\n"):
        require(given, f"{name}, line 1: looks like UTF-16 with no BOM; give its --encoding")
        return str(given)
    *whole, cut = opening.split(b"\n")
    sample = b"\n".join(islice((x for x in whole if not x.isascii()), _SAMPLE)) or cut
    noise = _noise(sample)
    if "utf_8" in noise or _is_damaged_utf8(sample):
        return "utf_8"
    # Only flawless Cyrillic counts against it: a legacy Mongolian font reads as flawed Cyrillic.
    as_cyrillic = noise.pop("cp1251", math.inf)
    is_best = next(iter(noise), "") == "gb18030" and as_cyrillic > 0
    # A line or two says little. But everyday Chinese is GB2312, which other text seldom fits.
    is_everyday = noise.get("gb2312", math.inf) < as_cyrillic
    return given or ("gb18030" if is_best or is_everyday else "utf_8")


def _noise(sample: bytes) -> dict[str, float]:
    """How unlike text it is in each encoding that can read it, the likeliest first."""
    # Imported here, so that training needs nothing that fairseq does not.
    from charset_normalizer import from_bytes

    # Mongolian script looks like noise to it, so no match is too noisy.
    found = from_bytes(sample, cp_isolation=["utf_8", "gb18030", "gb2312", *_RIVALS], threshold=99)
    return {name: match.chaos for match in found for name in match.could_be_from_charset}


def _is_damaged_utf8(sample: bytes) -> bool:
    """Cyrillic in UTF-8 with a stray byte is valid GB18030, and would be read as Chinese."""
    wide = re.sub(r"[\0-\x7f]", "", sample.decode(errors="replace"))
    return 8 * wide.count("\ufffd") < len(wide)
