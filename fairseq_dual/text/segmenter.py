"""Raw text to a dictionary's symbols and back, with nothing lost."""

import re
import shutil
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path

from fairseq_dual.errors import UserError
from fairseq_dual.folders import read_manifest
from fairseq_dual.text.escaping import STAND_INS, escape, unescape
from fairseq_dual.text.subwords import METHODS
from fairseq_dual.text.vocabulary import BYTES, EOS, FILLER, SPECIALS, read_dictionary
from fairseq_dual.text.words import split_runs, split_words

_SPELLINGS = {symbol: bytes([byte]) for byte, symbol in enumerate(BYTES)}
_SPELLINGS |= dict.fromkeys(SPECIALS, b"")
_BLANK = re.compile(r"[^\S ]")


def dictionary_path(folder: Path, lang: str) -> Path:
    return folder / f"dict.{lang}.txt"


def subword_model_path(folder: Path, lang: str) -> Path:
    return folder / f"subwords.{lang}.model"


def segmenter_names(folder: Path) -> dict[str, str]:
    """Each language's method; empty if `prepare` did not make the folder."""
    return read_manifest(folder).get("segmenters", {})


def copy_segmenters(folder: Path, out: Path, langs: Iterable[str]) -> dict[str, str]:
    """Copy the dictionaries and any subword models, and return the methods' names."""
    names = segmenter_names(folder)
    for lang in langs:
        for path in (dictionary_path, subword_model_path) if names else (dictionary_path,):
            shutil.copyfile(path(folder, lang), path(out, lang))
    return names


class Segmenter:
    """One language's segmenter, from a data or model folder."""

    def __init__(self, folder: Path, lang: str) -> None:
        names = segmenter_names(folder)
        if lang not in names:
            cure = f"choose {' or '.join(names)}" if names else "use `fairseq-dual prepare`"
            raise UserError(f"{folder} has no segmenter for {lang!r}: {cure}")
        self.method = METHODS[names[lang]]
        self._split = self.method.load(subword_model_path(folder, lang).read_bytes())
        symbols = read_dictionary(dictionary_path(folder, lang))
        self.indices = {s: index for index, s in enumerate(symbols) if not FILLER.fullmatch(s)}
        self.encode_unit = lru_cache(maxsize=1 << 17)(self._encode_unit)

    def encode(self, line: str) -> list[str]:
        units = (split_words if self.method.cuts_words else split_runs)(escape(line))
        return list(chain.from_iterable(map(self.encode_unit, units)))

    def tokens(self, symbols: list[str]) -> list[int]:
        """A sentence as models read it: its symbols' indices, then EOS."""
        return [*map(self.indices.__getitem__, symbols), EOS]

    def with_known_blanks(self, line: str) -> str:
        """To a model, a blank that it never saw (a no-break space, say) is best a plain space."""
        return _BLANK.sub(lambda m: m[0] if STAND_INS[m[0]] in self.indices else " ", line)

    def _encode_unit(self, unit: str) -> tuple[str, ...]:
        return tuple(chain.from_iterable(map(self._spell, self._split(unit))))

    def _spell(self, piece: str) -> list[str]:
        """A piece as itself, or else as characters, or else as bytes."""
        if piece in self.indices:
            return [piece]
        if len(piece) > 1:
            return [symbol for char in piece for symbol in self._spell(char)]
        return [BYTES[byte] for byte in piece.encode()]


def decode(symbols: list[str]) -> str:
    """Undo `Segmenter.encode`, for any language and method."""
    spelt = (_SPELLINGS.get(s, s.encode()) for s in symbols if not FILLER.fullmatch(s))
    # A model may stop halfway through a character's bytes.
    return unescape(b"".join(spelt).decode(errors="ignore"))
