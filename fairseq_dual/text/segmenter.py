"""Raw text to a dictionary's symbols and back, with nothing lost."""

import shutil
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_dual.errors import UserError
from fairseq_dual.folders import read_manifest
from fairseq_dual.text.escaping import escape, unescape
from fairseq_dual.text.forms import Form
from fairseq_dual.text.languages import resolve
from fairseq_dual.text.subwords import METHODS
from fairseq_dual.text.vocabulary import BYTES, EOS, FILLER, SPECIALS, read_counts
from fairseq_dual.text.words import split_runs, split_words

_SPELLINGS = {symbol: bytes([byte]) for byte, symbol in enumerate(BYTES)}
_SPELLINGS |= dict.fromkeys(SPECIALS, b"")
_TEXT_ENTRIES = ("segmenters", "forms", "markers", "language")


def dictionary_path(folder: Path, lang: str) -> Path:
    return folder / f"dict.{lang}.txt"


def languages_in(folder: Path) -> list[str]:
    return [path.name.split(".")[1] for path in folder.glob(dictionary_path(folder, "*").name)]


def subword_model_path(folder: Path, lang: str) -> Path:
    return folder / f"subwords.{lang}.model"


def segmenter_names(folder: Path) -> dict[str, str]:
    """Each language's method; empty if `prepare` did not make the folder."""
    return read_manifest(folder).get("segmenters", {})


def copy_segmenters(folder: Path, out: Path, langs: Iterable[str]) -> dict[str, Any]:
    """Copy the dictionaries and any subword models, and return what the manifest says of text."""
    manifest = read_manifest(folder)
    for lang in langs:
        for path in (dictionary_path, subword_model_path) if manifest else (dictionary_path,):
            shutil.copyfile(path(folder, lang), path(out, lang))
    return {key: manifest[key] for key in _TEXT_ENTRIES if key in manifest}


class Segmenter:
    """One language's segmenter, from a data or model folder."""

    def __init__(self, folder: Path, lang: str) -> None:
        self._manifest = read_manifest(folder)
        names = self._manifest.get("segmenters", {})
        self.lang = lang = resolve(lang, names)
        if lang not in names:
            cure = f"choose {' or '.join(names)}" if names else "use `fairseq-dual prepare`"
            raise UserError(f"{folder} has no segmenter for {lang!r}: {cure}")
        self.method = METHODS[names[lang]]
        self._split = self.method.load(subword_model_path(folder, lang).read_bytes())
        self.counts = read_counts(dictionary_path(folder, lang))
        self.symbols = SPECIALS + list(self.counts)
        self.indices = {s: index for index, s in enumerate(self.symbols) if not FILLER.fullmatch(s)}
        self.units = lru_cache(maxsize=16)(self._units)
        self.encode_unit = lru_cache(maxsize=1 << 17)(self._encode_unit)

    @cached_property
    def form(self) -> Form:
        """Of the training text. Format 1 does not record it, but its dictionary shows it."""
        if "forms" in self._manifest:
            return Form.from_record(self._manifest["forms"][self.lang])
        learnt = {unescape(symbol): count for symbol, count in self.counts.items() if count}
        return Form.of(self._manifest.get("language", self.lang), learnt)

    def encode(self, line: str) -> list[str]:
        return self.encode_units(self.units(line))

    def encode_units(self, units: list[str]) -> list[str]:
        return list(chain.from_iterable(map(self.encode_unit, units)))

    def _units(self, line: str) -> list[str]:
        return (split_words if self.method.cuts_words else split_runs)(escape(line))

    def tokens(self, symbols: list[str]) -> list[int]:
        """A sentence as models read it: its symbols' indices, then EOS."""
        return [*map(self.indices.__getitem__, symbols), EOS]

    def text(self, tokens: list[int]) -> str:
        """A model may have further symbols, such as styles, which spell nothing."""
        return decode([self.symbols[index] for index in tokens if index < len(self.symbols)])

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
    # A model may stop halfway through a character's bytes.
    return unescape(b"".join(map(_spelling, symbols)).decode(errors="ignore"))


@lru_cache(maxsize=1 << 17)
def _spelling(symbol: str) -> bytes:
    return b"" if FILLER.fullmatch(symbol) else _SPELLINGS.get(symbol, symbol.encode())
