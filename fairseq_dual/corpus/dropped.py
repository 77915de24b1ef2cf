"""The record of dropped rows: JSON Lines, in which text can't turn into a spreadsheet's formula."""

import json
from collections.abc import Iterable

DROPPED = "dropped.jsonl"


def as_dropped(langs: Iterable[str], row: Iterable[str], **why: object) -> str:
    """Blank rows leave no record."""
    texts = dict(zip(langs, row, strict=True))
    has_text = any(map(str.strip, texts.values()))
    return json.dumps(why | texts, ensure_ascii=False) + "\n" if has_text else ""
