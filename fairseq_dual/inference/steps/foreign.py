"""A stray foreign line gets a warning. Input that is mostly foreign is refused."""

import logging

from fairseq_dual.errors import UserError
from fairseq_dual.inference.steps.reading import Line
from fairseq_dual.text.forms import Form

logger = logging.getLogger(__name__)

_ENOUGH = 20  # lines, to refuse an input whose end has not been seen
_MOST_WARNINGS = 5


class ForeignLines:
    def __init__(self, place: str, lang: str, form: Form) -> None:
        self.place, self.wanted = place, f"{lang} in {' or '.join(form.scripts)} script"
        self.lines = self.native = self.foreign = 0
        self.first = ""

    def see(self, lines: list[Line]) -> None:
        found = [
            f"{self.place} {n}: looks like {line.foreign}, but the model reads {self.wanted}"
            for n, line in enumerate(lines, self.lines + 1)
            if line.foreign
        ]
        warnings = found[: max(0, _MOST_WARNINGS - self.foreign)]
        self.first = self.first or next(iter(found), "")
        self.lines += len(lines)
        self.native += sum(bool(line.sentences) for line in lines)
        self.foreign += len(found)
        if self.foreign >= _ENOUGH:
            self._refuse_if_mostly_foreign()
        for warning in warnings:
            logger.warning(f"{warning}; left as it is")

    def finish(self) -> None:
        self._refuse_if_mostly_foreign()
        if self.foreign > _MOST_WARNINGS:
            logger.warning(f"in all, {self.foreign:,} foreign lines were left as they are")

    def _refuse_if_mostly_foreign(self) -> None:
        if self.foreign > self.native:
            share = f"{self.foreign:,} of {self.foreign + self.native:,}"
            raise UserError(f"{self.first} ({share} lines are foreign): check -s and -t")
