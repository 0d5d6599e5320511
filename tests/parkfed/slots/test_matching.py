import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.slots.matching import match_boxes_to_slots, mended_boxes
from parkfed.slots.outlines import Slots

SQUARE = np.float32([[0, 0], [20, 0], [20, 20], [0, 20]])
FRAME_WH = (400, 100)


def row_of(count, step=20):
    return Slots({str(n): SQUARE + np.float32([n * step, 0]) for n in range(count)}, FRAME_WH)


def taken(slots, boxes, scores=1):
    states = slots.occupancy(Detections.of(boxes, scores), FRAME_WH)
    return [int(name) for name, state in states.items() if state]


def car(slot):
    return [slot * 20, 0, slot * 20 + 20, 20]


def log_odds_of_a_weak_box(other_scores):
    boxes = Detections.of([*map(car, range(len(other_scores))), car(9)], [*other_scores, 0.06])
    return match_boxes_to_slots(boxes, row_of(10).layout(FRAME_WH)).log_odds[9]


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


@pytest.mark.parametrize("others", [0, 5, 9], ids=["empty", "half full", "full"])
@pytest.mark.parametrize(
    ("box", "score", "is_taken"),
    [
        pytest.param(car(9), 0.3, True, id="a fair box"),
        pytest.param(car(9), 0.15, True, id="a weak box that fits"),
        pytest.param(car(9), 0.012, False, id="the faintest box"),
        pytest.param([187, 7, 193, 13], 0.15, False, id="a sign"),
    ],
)
def test_a_weak_box_counts_by_its_score_and_its_fit(others, box, score, is_taken):
    boxes, scores = [*map(car, range(others)), box], [*[0.9] * others, score]
    assert (9 in taken(row_of(10), boxes, scores)) == is_taken


@pytest.mark.parametrize("others", [0, 5, 9], ids=["empty", "half full", "full"])
def test_a_van_in_the_aisle_takes_no_slot(others):
    van = [182, 8, 262, 48]  # it holds the last slot's centre
    assert Detections.of(van).iou(Detections.of(car(9)))[0, 0] == pytest.approx(0.06, abs=0.005)
    assert taken(row_of(10), [*map(car, range(others)), van], 0.9) == list(range(others))


def test_a_score_is_judged_by_those_of_the_other_cars():
    assert log_odds_of_a_weak_box([0.4] * 5) > log_odds_of_a_weak_box([0.9] * 5) + 0.5


def test_a_lone_box_sets_a_higher_standard_than_several():
    assert log_odds_of_a_weak_box([0.35]) < log_odds_of_a_weak_box([0.35] * 5) - 0.3


def test_a_bus_takes_all_its_slots_beside_cars():
    assert taken(row_of(6), [[0, -2, 60, 22], car(4), car(5)]) == [0, 1, 2, 4, 5]


def test_a_slot_may_be_a_mere_point():
    assert taken(Slots({"0": np.float32([[9, 9]] * 3)}, FRAME_WH), car(0)) == [0]


def test_a_weak_box_is_judged_by_the_size_of_the_other_cars():
    boxes = np.add([car(0), car(3), car(6)], [-15, -15, 15, 15])
    assert taken(row_of(3, step=60), boxes, [0.9, 0.9, 0.12]) == [0, 1, 2]


def test_a_weak_box_on_a_part_of_a_car_does_not_push_it_into_the_next_slot():
    assert taken(row_of(2), [[3, 0, 31, 20], [3, 0, 17, 20]], [0.9, 0.25]) == [0]


def mended(boxes, scores, gains):
    found = Detections.of(boxes, scores)
    matches = match_boxes_to_slots(found, row_of(len(gains)).layout(FRAME_WH))
    return mended_boxes(found, matches, np.float32(gains))


@pytest.mark.parametrize(
    ("box", "score", "gain", "sure"),
    [
        pytest.param((), (), 0.8, [car(1)], id="a missed car"),
        pytest.param(car(1), 0.05, 0.8, [car(1)], id="a weak box"),
        pytest.param([27, 7, 33, 13], 0.05, 0.8, [car(1)], id="a part of the car"),
        pytest.param(car(1), 0.9, 0.8, [car(1)], id="a sure box"),
        pytest.param(car(1), 0.9, 0, [car(1)], id="a sure box in a free slot"),
        pytest.param(car(1), 0.05, 0, [], id="a weak box in a free slot"),
        pytest.param((), (), 0, [], id="an empty slot"),
    ],
)
def test_a_taken_slot_gets_one_sure_box(box, score, gain, sure):
    assert mended(box, score, [0, gain]).above(0.5).xyxy.tolist() == sure


def test_a_bus_gets_no_second_box_for_its_other_slots():
    assert len(mended([0, -2, 61, 22], 0.9, [1, 1, 1])) == 1


def test_a_weak_box_moves_further_towards_its_slot_than_a_sure_one():
    weak, sure = (mended([4, 0, 24, 20], score, [1]).xyxy[0, 0] for score in (0.05, 0.9))
    assert 0 <= weak < sure <= 4
