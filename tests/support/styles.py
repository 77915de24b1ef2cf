"""Generated styles: each has its own adjectives, and all share the nouns, which are the content."""

import random

NOUNS = [a + b for a in "bdfg" for b in ("ak", "el", "im")]
ADJECTIVES = {"cold": ["icy", "chilly"], "hot": ["fiery", "baking"], "wet": ["damp", "soggy"]}


def sentence(rng, style):
    words = [rng.choice(NOUNS) for _ in range(rng.randint(2, 4))]
    words.insert(rng.randrange(len(words)), rng.choice(ADJECTIVES[style]))
    return " ".join(words)


def write_corpus(folder, styles, lines=1000):
    rng = random.Random(0)
    for part, count in {"train": lines, "valid": 30, "test": 40}.items():
        for style in styles:
            text = "".join(f"{sentence(rng, style)}\n" for _ in range(count))
            (folder / f"{part}.{style}").write_text(text)
    parts = " ".join(f"--{part} {folder / part}" for part in ("train", "valid", "test"))
    return f"--styles {','.join(styles)} {parts}"


def is_in(line, style):
    adjectives = [word for word in line.split() if word not in NOUNS]
    return bool(adjectives) and set(adjectives) <= set(ADJECTIVES[style])


def content(line):
    return [word for word in line.split() if word in NOUNS]


def share_right(inputs, outputs, style):
    """Of the outputs: in the style, and with their input's nouns."""
    pairs = zip(inputs, outputs, strict=True)
    return sum(is_in(y, style) and content(x) == content(y) for x, y in pairs) / len(inputs)
