"""Builds a small real corpus from the Mongolian and Chinese catalogues of four Python packages."""

import argparse
import random
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import polib

from fairseq_dual.corpus.near_duplicates import near_duplicated
from fairseq_dual.folders import new_folder

PACKAGES = {
    "indico==3.3.14": "MIT; CERN and Indico's translators",
    "Django==6.1.4": "BSD-3-Clause; the Django Software Foundation and Django's translators",
    "wagtail==8.1.1": "BSD-3-Clause; Torchbox and Wagtail's translators",
    "django-allauth==65.23.4": "MIT; Raymond Penners and django-allauth's translators",
}
LOCALE = re.compile(
    r"/(?:(?P<mn>mn|mn_MN)|(?P<zh>zh_Hans|zh_Hans_CN|zh_CN))/LC_MESSAGES/.*\.[mp]o$"
)
SCRIPTS = {"mn": re.compile("[А-яӨөҮү]"), "zh": re.compile("[一-鿿]")}
PLACEHOLDER = re.compile(r"%\(\w+\)[a-z]|%[sdr]|\{[^{}]*\}")
HELD_OUT = 300  # pairs, each for valid and test
UNPAIRED = 500  # pairs of which only one side is kept, for each language
MOST_MONOLINGUAL = 2000


def read_catalogues(wheels: Path) -> dict[str, dict[tuple, str]]:
    """Each language's translations, by package and message id."""
    messages = {"mn": {}, "zh": {}}
    for wheel in sorted(wheels.glob("*.whl")):
        with ZipFile(wheel) as archive:
            for name in sorted(archive.namelist()):
                if not (match := LOCALE.search(name)):
                    continue
                read = polib.mofile if name.endswith(".mo") else polib.pofile
                for entry in read(archive.extract(name, wheels / "files")).translated_entries():
                    text = clean(entry.msgstr or entry.msgstr_plural[0])
                    if SCRIPTS[match.lastgroup].search(text):
                        messages[match.lastgroup][wheel.name, entry.msgctxt, entry.msgid] = text
    return messages


def clean(text: str) -> str:
    return " ".join(PLACEHOLDER.sub("{}", re.sub("<[^<>]+>", "", text)).split())


def split(messages: dict[str, dict[tuple, str]]) -> dict[str, list[str]]:
    """The lines of each file."""
    rng = random.Random(0)
    mn, zh = messages["mn"], messages["zh"]
    pairs = sorted({(mn[key], zh[key]) for key in mn.keys() & zh.keys()})
    rng.shuffle(pairs)
    sides = {}
    for side, (lang, own) in enumerate(messages.items()):
        paired = [pair[side] for pair in pairs]
        alone = sorted(set(own.values()) - set(paired))
        sides[lang] = paired + rng.sample(alone, min(len(alone), MOST_MONOLINGUAL - UNPAIRED))

    # Single words would make BLEU a dictionary test.
    fit = {n for n, pair in enumerate(pairs) if len(pair[0].split()) >= 3}
    for lines in sides.values():
        fit -= near_duplicated({n: lines[n] for n in fit}, lines)
    held_out = sorted(fit)[: 2 * HELD_OUT]
    rest = sorted(set(range(len(pairs))) - set(held_out))
    parts = {"valid": held_out[::2], "test": held_out[1::2], "train": rest[2 * UNPAIRED :]}
    files = {}
    for side, (lang, lines) in enumerate(sides.items()):
        files |= {f"{part}.{lang}": [lines[n] for n in rows] for part, rows in parts.items()}
        unpaired = rest[side * UNPAIRED : (side + 1) * UNPAIRED]
        files[f"mono.{lang}"] = [lines[n] for n in unpaired] + lines[len(pairs) :]
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", required=True, type=Path)
    with new_folder(parser.parse_args().out) as folder, TemporaryDirectory() as wheels:
        # The wheels are only unzipped, so any Python will do for them; indico asks for this one.
        download = "-m pip download -qq --no-deps --only-binary :all: --python-version 3.12.3 -d"
        subprocess.run([sys.executable, *download.split(), wheels, *PACKAGES], check=True)
        files = split(read_catalogues(Path(wheels)))
        files["CREDITS"] = [f"{package}: {credit}" for package, credit in PACKAGES.items()]
        for name, lines in files.items():
            (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    main()
