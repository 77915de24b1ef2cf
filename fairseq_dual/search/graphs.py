"""The search's steps, replayed as CUDA graphs."""

import math
from collections.abc import Callable, Hashable
from functools import partial

import torch.nn.functional as F
from torch import Tensor

from fairseq_dual.models.graphs import Pool, Work, bucket, rehearsal, require_alike
from fairseq_dual.search.beams import Beams

Step = Callable[[Beams, Tensor, int], None]

_STEPS_BETWEEN_CHECKS = 4  # asking whether all sentences are done makes the host wait


class GraphedSteps:
    """One graph for each bucket of shapes. All of them work in the same buffers."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.buffers: dict[str, Tensor] = {}
        self.graphs: dict[Hashable, Work] = {}
        self.pool = Pool()
        self.is_checked = False

    def __call__(self, beams: Beams, time: int) -> int:
        """Step until every sentence is done or there is no room, and return the time reached."""
        beams.cache[:, :, time:] = 0  # masked, but a stray NaN would still spread
        inputs = self._padded(beams, time)
        fixed = self._load(inputs)
        key = (fixed["source"].shape, beams.room)
        if key not in self.graphs:
            self.graphs[key] = self._capture(partial(self._step, fixed), inputs)
        while time < beams.room:
            for _ in range(steps := min(_STEPS_BETWEEN_CHECKS, beams.room - time)):
                self.graphs[key]()
            time += steps
            if fixed["found"][: len(beams)].min() >= beams.scores.size(1):
                break
        for name, x in vars(beams).items():
            if not name.startswith("source"):
                x.copy_(fixed[name][: len(beams)])
        return time

    def _capture(self, step: Work, inputs: dict[str, Tensor]) -> Work:
        if self.is_checked:
            return self.pool.capture(step)
        eager = self._rehearse(step, inputs)
        replay = self.pool.capture(step)
        require_alike(self._rehearse(replay, inputs), eager)
        self.is_checked = True
        return replay

    def _rehearse(self, step: Work, inputs: dict[str, Tensor]) -> Tensor:
        """The beams' scores after some steps."""
        with rehearsal():
            for _ in range(_STEPS_BETWEEN_CHECKS):
                step()
        scores = self.buffers["scores"][: inputs["scores"].numel()].clone()
        self._load(inputs)
        return scores

    def _step(self, fixed: dict[str, Tensor]) -> None:
        beams = Beams(**{name: x for name, x in fixed.items() if name != "time"})
        # Steps after the last length limit change nothing, but must not pass the last position.
        self.step(beams, fixed["time"].minimum(beams.limits.max()), beams.room)
        fixed["time"].add_(1)

    def _padded(self, beams: Beams, time: int) -> dict[str, Tensor]:
        extra = bucket(beams.source.size(2)) - beams.source.size(2)
        return vars(beams) | {
            "source": F.pad(beams.source, (0, 0, 0, extra)),
            "source_mask": F.pad(beams.source_mask, (0, extra)),
            "time": beams.limits.new_full((1,), time),
        }

    def _load(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Copy the inputs into the buffers. Spare rows repeat the last sentence."""
        fixed = {}
        for name, x in inputs.items():
            shape = x.shape if name == "time" else (bucket(len(x)), *x.shape[1:])
            if name not in self.buffers or len(self.buffers[name]) < math.prod(shape):
                self.graphs.clear()  # they point into the old buffer
                self.pool = Pool()
                self.buffers[name] = x.new_empty(math.prod(shape))
            fixed[name] = self.buffers[name][: math.prod(shape)].view(shape)
            fixed[name][: len(x)] = x
            fixed[name][len(x) :] = x[-1]
        return fixed
