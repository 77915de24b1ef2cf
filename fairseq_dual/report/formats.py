"""The scores for other programs: as JSON, CSV and LaTeX."""

import csv
import io
import json
from dataclasses import asdict

from tabulate import tabulate

from fairseq_dual.report.results import Results

_FORMULA = tuple("=+-@\t\r")  # how a cell starts that a spreadsheet would compute


def as_json(sets: list[Results]) -> str:
    def one(results: Results) -> dict[str, object]:
        signatures = {str(d): str(x.bleu.get_signature()) for d, x in results.scorers.items()}
        return {"systems": list(map(asdict, results.rows)), "bleu_signatures": signatures}

    record = {"model": sets[0].run.chosen, "sets": {x.run.split: one(x) for x in sets}}
    return json.dumps(record, indent=2, ensure_ascii=False) + "\n"


def as_csv(sets: list[Results]) -> str:
    """A row for each test set, system and direction. Gains are over the first system."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["set", "system", "direction", "bleu", "interval", "chrf", "gain", "p"])
    for results in sets:
        for row in results.rows:
            name = "'" * row.name.startswith(_FORMULA) + row.name
            for direction, judged in (row.directions | {"mean": row.mean}).items():
                gain = judged.over.get(results.names[0])
                scores = [judged.bleu, judged.interval, row.chrf.get(direction)]
                scores.append(gain.bleu if gain else None)
                cells = [None if x is None else round(x, 2) for x in scores]
                p = gain and f"{gain.p:.4f}"
                writer.writerow([results.run.split, name, direction, *cells, p])
    return text.getvalue()


def as_latex(sets: list[Results]) -> str:
    """For the booktabs package."""
    tables = []
    for results in sets:
        head, *rows = (row[:-2] for row in results.scores())
        table = tabulate(rows, head, "latex_booktabs", disable_numparse=True)
        table = table.replace("±", r"$\pm$")
        tables.append(f"% Scores on {results.run.split}\n{table}\n")
    return "\n".join(tables)
