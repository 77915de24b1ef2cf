"""How a model folder copes with text that is not like its training lines.

python benchmarks/ordinary_text.py MODEL TEST_PREFIX
"""

import argparse
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from opencc import OpenCC
from sacrebleu import BLEU, sentence_chrf
from scipy.stats import spearmanr
from tabulate import tabulate

import fairseq_dual
from fairseq_dual.inference.confidence import evidence_of
from fairseq_dual.inference.model import Model, languages_of
from fairseq_dual.inference.translator import translated
from fairseq_dual.text.escaping import escape, unescape
from fairseq_dual.text.languages import likely_language
from fairseq_dual.text.lines import read_lines
from fairseq_dual.text.words import has_han, split_words

Row = tuple[str, str]

SAMPLE = 200  # lines for each kind of insertion
ENDS = tuple(".!?。！？᠃")
LOOK_ALIKES = str.maketrans("аеорсухүөҮӨ", "aeopcyxvєVЄ")
VARIANTS: dict[str, Callable[[str], str]] = {
    "in capitals": str.upper,
    "decomposed": lambda line: unicodedata.normalize("NFD", line),
    "with look-alikes": lambda line: line.translate(LOOK_ALIKES),
    "in Traditional characters": OpenCC("s2t").convert,
    "with MVS before suffixes": lambda line: line.replace("\u202f", "\u180e"),
}
# `#` is a random number. Two strings go around a word.
INSERTIONS = {
    "URLs": [["https://example.org/a#/help?id=#"], ["www.site#.mn"]],
    "addresses": [["user#@example.com"], ["a.b-#@mail.example.mn"]],
    "placeholders": [["{name}"], ["%s"], ["%1$d"], ["{{ count }}"], ["%(user)s"]],
    "tags": [["<b>", "</b>"], ['<a href="/p/#">', "</a>"], ["<br/>"]],
    "emoji": [["🙂"], ["👍🏽"], ["🇲🇳"], ["❤️"]],
    "numbers": [["#"], ["#.#"], ["#%"]],
}


class Trial:
    def __init__(self, model: Model, prefix: str, source: str, target: str) -> None:
        self.model, self.direction, self.rng = model, (source, target), random.Random(0)
        self.sources, self.references = (
            list(read_lines(Path(f"{prefix}.{lang}"))) for lang in self.direction
        )
        self.tokenizer = likely_language(target, self.references).bleu_tokenizer
        self.clean = model.translate_detailed(self.sources, source, target)
        self.outputs = [translation.text for translation in self.clean]

    def rows(self) -> Iterator[Row]:
        score = BLEU(tokenize=self.tokenizer).corpus_score(self.outputs, [self.references])
        yield "the test set: BLEU", f"{score.score:.1f}"
        yield "its length ratio", f"{score.ratio:.2f}"
        for beam in (1, 12):
            found = self.model.translate(self.sources, *self.direction, beam=beam)
            yield f"beam {beam}: change in BLEU", self.change(found, self.outputs, self.references)
        yield from self.paragraphs()
        yield from self.variants()
        yield from self.insertions()
        yield from self.glossary()
        yield from self.confidence()

    def translate(self, lines: list[str]) -> list[str]:
        return self.model.translate(lines, *self.direction)

    def change(self, ours: list[str], theirs: list[str], references: list[str]) -> str:
        # Capitals in give capitals out, which is no mistake.
        metric = BLEU(tokenize=self.tokenizer, lowercase=True)
        after, before = (metric.corpus_score(x, [references]).score for x in (ours, theirs))
        return f"{after - before:+.1f}"

    def paragraphs(self) -> Iterator[Row]:
        """Of the lines that end as sentences do: nothing could tell where the others end."""
        rows = [n for n, line in enumerate(self.sources) if line.endswith(ENDS)]
        for size in (2, 3, 5):
            groups = list(zip(*[iter(rows)] * size, strict=False))
            sources, apart, references = (
                [
                    ("" if has_han(lines[own[0]]) else " ").join(lines[n] for n in own)
                    for own in groups
                ]
                for lines in (self.sources, self.outputs, self.references)
            )
            change = self.change(self.translate(sources), apart, references)
            yield f"{size} sentences a line: change in BLEU", change

    def variants(self) -> Iterator[Row]:
        for name, respell in VARIANTS.items():
            if (lines := list(map(respell, self.sources))) != self.sources:
                change = self.change(self.translate(lines), self.outputs, self.references)
                yield f"{name}: change in BLEU", change

    def insertions(self) -> Iterator[Row]:
        """A number takes the place of the line's own, if it has one."""
        for name, patterns in INSERTIONS.items():
            lines, wanted = [], []
            for line in self.rng.choices(self.sources, k=SAMPLE):
                texts = [re.sub("#", self.number, text) for text in self.rng.choice(patterns)]
                own = name == "numbers" and re.search(r"(?<![\w{%$.])\d+(?![\w}.])", line, re.ASCII)
                lines.append(
                    line[: own.start()] + texts[0] + line[own.end() :]
                    if own
                    else self.insert(line, texts)
                )
                wanted.append(texts)
            yield f"{name} kept", share(lines, self.translate(lines), wanted)

    def number(self, _: re.Match[str]) -> str:
        return str(self.rng.randrange(13, 10 ** self.rng.randint(2, 5)))

    def insert(self, line: str, texts: list[str]) -> str:
        words = split_words(escape(line))
        place = self.rng.choice([n for n, x in enumerate(words) if is_word(x)] or [0])
        before, word, after = "".join(words[:place]), words[place], "".join(words[place + 1 :])
        inserted = word.lstrip("▁").join(texts) if texts[1:] else f"{texts[0]} {word}"
        return unescape(f"{before} {inserted}{after}")

    def glossary(self) -> Iterator[Row]:
        """Each term is a line's rarest word, with a word of the other side that no model would pick."""
        words, others = (
            [[x.lstrip("▁") for x in split_words(escape(line)) if is_word(x)] for line in lines]
            for lines in (self.sources, self.references)
        )
        counts = Counter(word.lower() for own in words for word in own)
        rows = [n for n, own in enumerate(words) if own][:SAMPLE]
        chosen = [min(words[n], key=lambda word: counts[word.lower()]) for n in rows]
        pool = sorted({word for own in others for word in own})
        meanings = {word.lower(): self.rng.choice(pool) for word in chosen}
        terms = {word: meanings[word.lower()] for word in chosen}
        lines = [self.sources[n] for n in rows]
        found = self.model.translate(lines, *self.direction, glossary=terms)
        used = sum(terms[word] in text for word, text in zip(chosen, found, strict=True))
        yield "glossary terms used", f"{used / len(rows):.1%}"

    def confidence(self) -> Iterator[Row]:
        """Beside the model's own score of the symbols that it read and wrote."""
        job = self.model.job(*self.direction)
        translator = job.translator
        chosen = translated(
            translator.search(list(map(translator.reader, self.sources)), job.request)
        )
        evidence = evidence_of(translator.engine, translator.direction, list(chosen.values()))
        estimates = {
            "confidence": [self.clean[n].confidence for n in chosen],
            "log-probability a symbol": evidence[:, 1],
        }
        chrf = [sentence_chrf(self.outputs[n], [self.references[n]]).score for n in chosen]
        for name, values in estimates.items():
            yield f"{name}: Spearman's ρ with chrF", f"{spearmanr(values, chrf).statistic:.2f}"


def is_word(unit: str) -> bool:
    """A whole word, and not a Latin name or part of a placeholder in text of another script."""
    letters = unit.lstrip("▁")
    return letters.isalpha() and len(letters) > 1 and (unit[0] == "▁" or has_han(letters))


def share(sources: list[str], outputs: list[str], wanted: list[list[str]]) -> str:
    """Of the lines whose translation holds each insertion as often as the source does."""
    rows = zip(sources, outputs, wanted, strict=True)
    kept = sum(all(output.count(x) == source.count(x) for x in own) for source, output, own in rows)
    return f"{kept / len(sources):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prefix", help="of the test set's two files")
    parser.add_argument("--engine")
    args = parser.parse_args()
    model, langs = fairseq_dual.load(args.model, engine=args.engine), languages_of(args.model)
    columns = {
        "→".join(direction): dict(Trial(model, args.prefix, *direction).rows())
        for direction in (langs, langs[::-1])
    }
    names = max(columns.values(), key=len).keys()
    names = [*names, *(x for column in columns.values() for x in column if x not in names)]
    rows = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
    print(tabulate(rows, ["", *columns], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
