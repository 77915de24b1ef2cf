"""A refactoring must leave each kind of training's seeded updates as they are."""

import pytest
import released
from released import KINDS

# The loss and the gradient's norm in each of three updates.
PINNED = {
    "supervised": [9.286, 0.628, 9.107, 0.722, 8.816, 0.69],
    "annealed": [2.715, 1.655, 0.366, 0.845, 0.79, 1.16],
    "shared": [9.18, 0.691, 9.061, 0.81, 8.846, 0.712],
    "imitation": [4.786, 1.227, 5.038, 1.151, 4.847, 0.911],
    "reinforce": [3.356, 1.04, 2.259, 0.589, 2.138, 0.432],
    "online": [4.921, 1.31, 3.635, 0.741, 3.292, 0.65],
    "loop": [9.063, 0.381, 8.932, 0.356, 8.576, 0.336],
    "style_transformer": [7.738, 1.834, 1.183, 1.243, 24.513, 5.531],
    "cross_alignment": [28.746, 2.744, 1.426, 0.202, 29.687, 2.722],
}


@pytest.mark.parametrize("name", KINDS)
def test_seeded_updates(name, tmp_path, monkeypatch):
    released.unpack("format1", tmp_path, monkeypatch)
    data, flags = KINDS[name]
    logs = released.updates(data, "new", f"{flags} --max-update 3 --no-save")
    found = [log[key] for log in logs for key in ("loss", "gnorm")]
    assert found == pytest.approx(PINNED[name], abs=0.002)
