"""Telling that a text is not in the language that it was said to be in."""

from collections.abc import Sequence

import regex

from fairseq_dual.text.languages import LANGUAGES, Language
from fairseq_dual.text.scripts import UNSPACED, count_scripts, main_scripts

_LOWER_CASE_WORD = regex.compile(r"(?<!\S)[a-z]{2,}(?![\w./@])")
_LEAST_LETTERS = 20  # fewer don't tell languages of one script apart
_LEAST_LEAD = 30.0  # in log-probability; loanwords alone can give 20


def other_script(text: str, scripts: Sequence[str]) -> str | None:
    """What the text is written in, if not in these. A few Latin names are at home anywhere."""
    counts = count_scripts(text)
    own = sum(counts.pop(name, 0) * _weight(name) for name in scripts)
    latin = counts.pop("Latin", 0)
    if scripts and sum(count * _weight(name) for name, count in counts.items()) > 3 * own:
        return f"{counts.most_common(1)[0][0]} script"
    if scripts and latin and not own and len(_LOWER_CASE_WORD.findall(text)) > 1:
        return "Latin script"
    return None


def other_language(text: str, about: Language) -> str | None:
    """The name of another language of the same script, if the text is clearly in that."""
    scripts = set(main_scripts(text))
    rivals = {x.code: x.name for x in LANGUAGES if scripts and scripts <= set(x.scripts)}
    if about.code not in rivals or len(rivals) < 2 or len(text) < _LEAST_LETTERS:
        return None
    # Imported here, as its model takes half a second to load.
    from py3langid import rank

    scores = {code: score for code, score in rank(text.lower()) if code in rivals}
    best = max(scores, key=scores.__getitem__)
    return (
        rivals[best] if scores[best] - scores.get(about.code, scores[best]) > _LEAST_LEAD else None
    )


def _weight(script: str) -> int:
    """A character says about as much as three letters."""
    return 3 if script in UNSPACED else 1
