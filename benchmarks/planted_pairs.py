"""Plants 300 bad pairs in a Mongolian-Chinese corpus, and counts what cleaning and `filter` leave."""

import argparse
import random
import subprocess
from pathlib import Path

from opencc import OpenCC

from fairseq_dual.text.escaping import tidy
from fairseq_dual.text.lines import read_lines, write_lines
from fairseq_dual.text.segmenter import Segmenter

EACH = 50


def read(prefix):
    return list(zip(*(read_lines(Path(f"{prefix}.{x}")) for x in ("mn", "zh")), strict=True))


def planted(pairs, english, rng):
    """For each kind, pairs as they were and as they are spoilt; and the pairs that stay good."""
    traditional, latin = OpenCC("s2t").convert, str.maketrans("оаеү", "oaev")
    kinds = {
        "one text on both sides": lambda mn, zh: (rng.choice([mn, zh]),) * 2,
        "swapped sides": lambda mn, zh: (zh, mn),
        "English for Chinese": lambda mn, zh: (mn, rng.choice(english)),
        "misaligned": lambda mn, zh: (mn, rng.choice(pairs)[1]),
        "Traditional characters": lambda mn, zh: (mn, traditional(zh)),
        "look-alikes": lambda mn, zh: (mn.translate(latin), zh),
    }
    good, bad = rng.sample(pairs, len(pairs)), {kind: [] for kind in kinds}
    for kind, spoil in kinds.items():
        while len(bad[kind]) < EACH:
            if (spoilt := spoil(*(pair := good.pop()))) == pair:
                good.insert(0, pair)
            else:
                bad[kind].append((pair, spoilt))
    return bad, good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a folder with train.* and valid.*")
    parser.add_argument("english", type=Path, help="a file of English sentences")
    parser.add_argument("--work", type=Path, default=Path("runs/planted"))
    parser.add_argument("--minutes", default="8")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng, work = random.Random(args.seed), args.work
    bad, good = planted(read(f"{args.corpus}/train"), list(read_lines(args.english)), rng)
    rows = good + [spoilt for own in bad.values() for _, spoilt in own]
    rng.shuffle(rows)
    work.mkdir(parents=True, exist_ok=True)
    write_lines(work / "noisy.tsv", map("\t".join, rows))
    for path in work.glob("kept.*"):
        path.unlink()
    for command in (
        f"train --train {work}/noisy --valid {args.corpus}/valid --minutes {args.minutes} --out {work}/run",
        f"filter {work}/run/baseline/model {work}/run/data/text/train --out {work}/kept",
    ):
        subprocess.run(["fairseq-dual", *command.split(), "-s", "mn", "-t", "zh"], check=True)

    forms = [Segmenter(work / "run/data", lang).form for lang in ("mn", "zh")]

    def spelt(pair):
        return tuple(tidy(form.respell(x)) for form, x in zip(forms, pair, strict=True))

    results = [set(read(work / "run/data/text/train")), set(read(work / "kept"))]
    print("\n| | pairs | after `prepare` | after `filter` |\n| --- | --- | --- | --- |")
    for kind, own in bad.items():
        unmended = [spelt(spoilt) for pair, spoilt in own if spelt(spoilt) != spelt(pair)]
        left = (str(sum(x in kept for x in unmended)) for kept in results)
        print(f"| {kind}: still bad | {EACH} | {' | '.join(left)} |")
    lost = (str(sum(spelt(x) not in kept for x in good)) for kept in results)
    print(f"| good: lost | {len(good):,} | {' | '.join(lost)} |")


if __name__ == "__main__":
    main()
