"""An epoch's batches, which resume at the right place on any number of ranks."""

from typing import Any

from fairseq.data.iterators import EpochBatchIterator


class ResumableBatches(EpochBatchIterator):
    """fairseq saves how many batches each rank took, which means another place to more ranks."""

    def __init__(self, stock: EpochBatchIterator) -> None:
        self.__dict__.update(vars(stock))
        # Each epoch has new workers. Collecting idle old ones would stall for seconds.
        self.persistent_workers = False

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | self._layout

    def load_state_dict(self, state: dict[str, Any]) -> None:
        then, now = self._layout | state, self._layout
        taken = then["iterations_in_epoch"] * then["ranks"] * now["batches"] // then["batches"]
        super().load_state_dict(state | {"iterations_in_epoch": taken // now["ranks"]})

    @property
    def _layout(self) -> dict[str, int]:
        return {"ranks": self.num_shards, "batches": len(self.frozen_batches)}
