from dataclasses import replace

import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.fitting import fit_slots
from parkfed.slots.outlines import Slots

FRAME_WH = (200, 100)
SQUARE = np.float32([[0, 0], [20, 0], [20, 20], [0, 20]])
# Each outline marks only a car's rear, so the far car's box is centred on the near slot.
SLOTS = Slots(
    {"far": SQUARE + np.float32([10, 10]), "near": SQUARE + np.float32([34, 26])}, FRAME_WH
)
FAR_CAR, NEAR_CAR = [15, 10, 65, 45], [30, 25, 80, 60]


def fitted(*frames):
    return fit_slots(SLOTS, [(FRAME_WH, Detections.of(boxes)) for boxes in frames])


def taken(slots, box, scale=1):
    frame_wh = (FRAME_WH[0] * scale, FRAME_WH[1] * scale)
    states = slots.occupancy(Detections.of(box).scaled(scale, scale), frame_wh)
    return [name for name, is_taken in states.items() if is_taken]


@pytest.fixture
def learned():
    return fitted(*[[FAR_CAR, NEAR_CAR]] * 3, *[[FAR_CAR]] * 9)


def test_frames_with_both_cars_tell_whose_a_lone_car_is(learned):
    assert taken(SLOTS, FAR_CAR) == ["near"]
    assert [taken(learned, car) for car in (FAR_CAR, NEAR_CAR)] == [["far"], ["near"]]
    assert taken(learned, FAR_CAR, scale=3) == ["far"]


def test_doubtful_or_few_frames_teach_nothing():
    assert fitted(*[[FAR_CAR]] * 9, *[[FAR_CAR, NEAR_CAR]] * 2).cars == {}
    other_shape = [((100, 100), Detections.of([FAR_CAR, NEAR_CAR]))] * 3
    assert fit_slots(SLOTS, other_shape).cars == {}


def test_what_was_learned_is_saved_and_passes_only_to_the_same_outline(learned, tmp_path):
    write_slots(tmp_path / "slots.json", learned)
    saved = read_slots(tmp_path / "slots.json")
    assert taken(SLOTS.with_cars_of(saved), FAR_CAR) == ["far"]
    redrawn = replace(SLOTS, outlines={**SLOTS.outlines, "far": SQUARE})
    assert list(redrawn.with_cars_of(saved).cars) == ["near"]


def test_a_deleted_slot_s_car_is_ignored_and_an_impossible_one_refused(tmp_path):
    text = (
        '{"format_version": 1, "size_wh": null, "slots": {"a": [[0, 0], [9, 0], [9, 9]]}, "cars": '
    )
    (file := tmp_path / "slots.json").write_text(text + '{"gone": [0, 0, 1, 1]}}')
    assert read_slots(file).cars == {}
    file.write_text(text + '{"a": [1, 0, 0, 1]}}')
    with pytest.raises(ParkfedError, match=r"a car's box is \[left, top"):
        read_slots(file)
