"""Test sentences sent there and back by each system's exported model."""

from dataclasses import dataclass, field

from fairseq_dual import load
from fairseq_dual.direction import Direction
from fairseq_dual.report.run import Run

_SAMPLES = 3  # a direction


@dataclass
class RoundTrip:
    direction: Direction
    source: str
    reference: str
    trips: dict[str, tuple[str, str]] = field(default_factory=dict)  # by system: there, and back


def round_trips(run: Run) -> list[RoundTrip]:
    samples = []
    for direction in run.directions:
        sources, references = (run.texts[lang][0] for lang in direction)
        # Evenly spread, so that nobody picks them.
        for row in sorted({len(sources) * n // _SAMPLES for n in range(_SAMPLES)}):
            samples.append((row, RoundTrip(direction, sources[row], references[row])))
    for system in run.systems:
        if not (folder := system.folders[0] / "model").is_dir():
            continue
        model = load(folder, cpu=True)
        outputs = {d: run.translations(system, d)[0] for d in run.directions}
        for row, sample in samples:
            there = outputs[sample.direction][row]
            # Not `translate`, which would refuse a bad system's output as foreign.
            job = model.job(*sample.direction.reverse)
            (back,) = job.translator([job.translator.reader(there)], job.request)
            sample.trips[system.name] = there, back.text
    return [sample for _, sample in samples if sample.trips]
