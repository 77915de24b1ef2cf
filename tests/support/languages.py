"""A generated language pair: aa to bb swaps each word, and puts adjectives after their nouns."""

import random

WORDS = 16  # in each class


def _word(letter, number):
    return letter + "aeiou"[number % 5] + "klmn"[number // 5]


def pair(rng):
    aa, bb = [], []
    for phrase in range(rng.randint(2, 3)):
        if phrase:
            verb = rng.randrange(WORDS)
            aa, bb = [*aa, _word("v", verb)], [*bb, _word("w", verb)]
        noun, adjective = rng.randrange(WORDS), rng.randrange(WORDS)
        described = rng.random() < 0.6
        aa += [_word("d", adjective)] * described + [_word("b", noun)]
        bb += [_word("p", noun)] + [_word("t", adjective)] * described
    return " ".join(aa), " ".join(bb)


def write_corpus(folder, pairs, monolingual, seed=0):
    rng = random.Random(seed)
    for part, count in {"train": pairs, "valid": 100, "test": 100, "mono": monolingual}.items():
        rows = [pair(rng) for _ in range(count)]
        for side, lang in enumerate(("aa", "bb")):
            if part == "mono":  # neither side holds translations of the other
                rows = [pair(rng) for _ in range(count)]
            (folder / f"{part}.{lang}").write_text("".join(f"{row[side]}\n" for row in rows))
    return " ".join(f"--{part} {folder / part}" for part in ("train", "valid", "test", "mono"))


def triple(rng):
    """cc is aa with other words, read from the end."""
    aa, bb = pair(rng)
    cc = " ".join(word.translate(str.maketrans("vdb", "xyz")) for word in aa.split()[::-1])
    return {"aa": aa, "bb": bb, "cc": cc}


def write_loop(folder, pairs, monolingual):
    """Each two neighbours have training pairs of their own; valid and test are aligned in all."""
    rng = random.Random(0)
    parts = [
        (f"train.{a}-{b}", (a, b), pairs) for a, b in (("aa", "bb"), ("bb", "cc"), ("aa", "cc"))
    ]
    parts += [(part, ("aa", "bb", "cc"), 100) for part in ("valid", "test")]
    parts += [("mono", (lang,), monolingual) for lang in ("aa", "bb", "cc")]
    for part, langs, count in parts:
        rows = [triple(rng) for _ in range(count)]
        for lang in langs:
            (folder / f"{part}.{lang}").write_text("".join(f"{row[lang]}\n" for row in rows))
    return " ".join(f"--{part} {folder / part}" for part in ("train", "valid", "test", "mono"))
