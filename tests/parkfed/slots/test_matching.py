import numpy as np
import pytest

from parkfed.config.recipe import StudentConfig
from parkfed.detections import Detections
from parkfed.slots.outlines import Slots

SQUARE = np.float32([[0, 0], [20, 0], [20, 20], [0, 20]])
FRAME_WH = (400, 100)


def row_of(count, step=20):
    return Slots({str(n): SQUARE + np.float32([n * step, 0]) for n in range(count)}, FRAME_WH)


def taken(slots, boxes, scores=1, **config):
    states = slots.occupancy(Detections.of(boxes, scores), FRAME_WH, StudentConfig(**config))
    return [int(name) for name, state in states.items() if state]


def car(slot):
    return [slot * 20, 0, slot * 20 + 20, 20]


@pytest.mark.parametrize(
    ("step", "box", "slots"),
    [
        (20, [7, 0, 31, 20], [0]),
        (20, [9, 0, 40, 20], [1]),
        (20, [1, 0, 38, 20], [0, 1]),
        (20, [0, -2, 61, 22], [0, 1, 2]),
        (20, [-10, -20, 44, 40], [0]),
        (10, [-2, 0, 29, 20], [0]),
    ],
    ids=[
        "on the line",
        "overlaps a neighbour",
        "covers both",
        "a bus",
        "small marks under a large box",
        "outlines that overlap",
    ],
)
def test_one_car_takes_one_slot_unless_it_really_covers_both(step, box, slots):
    assert taken(row_of(4, step), box) == slots


@pytest.mark.parametrize(
    ("others", "box", "score", "is_taken"),
    [
        (9, car(9), 0.04, True),
        (5, car(9), 0.04, False),
        (5, car(9), 0.15, True),
        (0, car(9), 0.15, False),
        (0, car(9), 0.3, True),
        (9, [187, 7, 193, 13], 0.04, False),
    ],
    ids=["full", "half, faint", "half", "empty", "empty, sure", "a sign"],
)
def test_a_weak_box_counts_by_its_fit_and_by_how_full_the_car_park_is(others, box, score, is_taken):
    boxes, scores = [*map(car, range(others)), box], [*[0.9] * others, score]
    assert (9 in taken(row_of(10), boxes, scores)) == is_taken


@pytest.mark.parametrize(("others", "is_taken"), [(0.9, False), (0.4, True)])
def test_a_score_is_judged_by_those_of_the_other_cars(others, is_taken):
    boxes, scores = [*map(car, range(5)), car(9)], [*[others] * 5, 0.06]
    assert (9 in taken(row_of(10), boxes, scores)) == is_taken


def test_a_bus_takes_all_its_slots_beside_cars():
    assert taken(row_of(6), [[0, -2, 60, 22], car(4), car(5)]) == [0, 1, 2, 4, 5]


def test_a_slot_may_be_a_mere_point():
    assert taken(Slots({"0": np.float32([[9, 9]] * 3)}, FRAME_WH), car(0)) == [0]


def test_a_lone_box_does_not_make_a_faint_one_sure():
    assert taken(row_of(10), [car(0), car(9)], [0.3, 0.12]) == [0]


def test_a_weak_box_is_judged_by_the_size_of_the_other_cars():
    boxes = np.add([car(0), car(3), car(6)], [-15, -15, 15, 15])
    assert taken(row_of(3, step=60), boxes, [0.9, 0.9, 0.12]) == [0, 1, 2]


def test_a_weak_box_on_a_part_of_a_car_does_not_push_it_into_the_next_slot():
    assert taken(row_of(2), [[3, 0, 31, 20], [3, 0, 17, 20]], [0.9, 0.25]) == [0]


def test_slot_min_score_can_be_raised_above_min_score():
    assert taken(row_of(2), [car(0), car(1)], [0.9, 0.5], slot_min_score=0.8) == [0]
