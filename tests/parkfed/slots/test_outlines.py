import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.slots.outlines import Slots

SQUARE = np.float32([[0, 0], [20, 0], [20, 20], [0, 20]])
SLOTS = Slots({"a": SQUARE, "b": SQUARE + np.float32([20, 0])}, (100, 50))


@pytest.mark.parametrize(
    ("boxes", "frame_wh", "taken"),
    [
        ([], (100, 50), ""),
        ([[0, 0, 20, 20]], (100, 50), "a"),
        ([[8, 0, 44, 20]], (100, 50), "b"),
        ([[0, 0, 20, 20], [1, 0, 21, 20]], (100, 50), "a"),
        ([[0, 0, 20, 20], [0, 0, 36, 20]], (100, 50), "ab"),
        ([[60, 0, 80, 20]], (100, 50), ""),
        ([[40, 0, 80, 40]], (200, 100), "b"),
    ],
    ids=["empty", "one", "across two", "boxed twice", "neighbours", "outside", "larger frame"],
)
def test_a_box_takes_one_slot(boxes, frame_wh, taken):
    assert SLOTS.occupancy(Detections.of(boxes), frame_wh) == {n: n in taken for n in "ab"}


def test_another_aspect_ratio_is_reported():
    with pytest.raises(ParkfedError, match=r"100x50 .* 100x75: another aspect ratio"):
        SLOTS.centres_xy((100, 75))


def test_slots_of_no_stated_size_are_not_scaled():
    assert Slots({"a": SQUARE}, None).centres_xy((640, 480)).tolist() == [[10, 10]]
