"""A Mongolian-Chinese model with a scripted engine, to test the steps around any engine."""

import json
import random
import re

from commands import dual
from samples import write

from fairseq_dual.inference.engine import Hypothesis
from fairseq_dual.inference.model import Model
from fairseq_dual.text.segmenter import Segmenter

WORDS = {
    "ном": "书本",
    "өвөл": "冬天",
    "үүл": "白云",
    "сургууль": "学校",
    "морь": "马匹",
    "сайн": "很好",
    "гэр": "房间",
    "ёс": "礼节",
}
_ENDS = {".": "。", "!": "！", "?": "？"}


def prepare(folder, flags=""):
    """A data folder, with what a model's manifest adds."""
    rng = random.Random(0)
    rows = []
    for _ in range(400):
        words = [*rng.choices(list(WORDS), k=4), rng.choice(["гэр", "Wagtail", *"3547689"])]
        line = " ".join(words) + rng.choice(list(_ENDS))
        rows.append((line[0].upper() + line[1:], word_for_word(line)))
    train, valid = write(folder / "train", rows[5:]), write(folder / "valid", rows[:5])
    dual(f"prepare -s mn -t zh --train {train} --valid {valid} {flags} --out {folder}/data")
    path = folder / "data/fairseq_dual.json"
    record = {"longest_source": 64, "max_len_a": 2, "end_penalty": 3}
    directions = dict.fromkeys(["mn-zh", "zh-mn"], record)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"directions": directions}))
    return folder / "data"


def word_for_word(text):
    """A perfect translator, either way, which copies what it does not know."""
    if re.search("[а-яё]", text):
        text = re.sub(r"[А-яЁёӨөҮү]+", lambda word: WORDS.get(word[0].lower(), "某"), text)
        return re.sub(r"[.!?]$", lambda end: _ENDS[end[0]], text.replace(" ", ""))
    for mn, zh in (WORDS | _ENDS).items():
        text = text.replace(zh, f" {mn} " if mn in WORDS else mn)
    text = re.sub(r" (?=[.!?])", "", " ".join(text.split()))
    return text[:1].upper() + text[1:]


class Scripted:
    """`script` gives a source's translation, or a list of them with the best first."""

    name = "scripted"

    def __init__(self, folder, script):
        self.script, self.seen = script, []
        self.segmenters = {lang: Segmenter(folder, lang) for lang in ("mn", "zh")}

    def search(self, direction, sources, decoding):
        reads, writes = (self.segmenters[lang] for lang in direction)
        lists = []
        for tokens in sources:
            self.seen.append(reads.text(tokens))
            texts = self.script(self.seen[-1])
            texts = [texts] if isinstance(texts, str) else texts
            lists.append(
                [Hypothesis(writes.tokens(writes.encode(x)), -1 - n) for n, x in enumerate(texts)]
            )
        return lists

    def log_probs(self, direction, sources, targets):
        return [-float(len(target)) for target in targets]

    def fluency(self, lang, sentences):
        return [0.0] * len(sentences)


def model(folder, script=word_for_word):
    """The model, and the list of the sentences that its engine is shown."""
    engine = Scripted(folder, script)
    return Model(folder, engine), engine.seen
