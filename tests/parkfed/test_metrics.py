import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.metrics import (
    Case,
    Occupancy,
    Scores,
    agreement,
    evaluate,
    evaluate_occupancy,
    mean_occupancy,
    mean_scores,
)

A, B, STRAY = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]
of = Detections.of
HALF = 51 / 101  # COCO samples 101 recalls, of which 51 are at most a half


@pytest.mark.parametrize(
    ("frames", "precision", "recall", "f1", "map50", "map50_95"),
    [
        ([(of([A, B]), of([B, A]))], 1, 1, 1, 1, 1),
        ([(of([A, B]), of())], 0, 0, 0, 0, 0),
        ([(of([A, B]), of(A))], 1, 0.5, 2 / 3, HALF, HALF),
        ([(of(A), of([STRAY, A], [0.9, 0.8]))], 0.5, 1, 2 / 3, 0.5, 0.5),
        ([(of(A), of([A, A], [0.8, 0.9]))], 0.5, 1, 2 / 3, 1, 1),
        ([(of(A), of(A, 0.1))], 0, 0, 0, 1, 1),
        ([(of(A), of([0, 0, 10, 7.2]))], 1, 1, 1, 1, 0.5),
        ([(of(), of(A, 0.9)), (of(A), of(A, 0.8)), (of(), of())], 0.5, 1, 2 / 3, 0.5, 0.5),
        ([(of([A, B], 1, [0, 1]), of([A, B], 1, 0))], 0.5, 0.5, 0.5, 0.5, 0.5),
        ([(of(A, 1, 1), of([A, B], 1, [1, 0]))], 0.5, 1, 2 / 3, 1, 1),
        ([(of([A, B], 1, [0, 2]), of([B, A], [0.9, 0.1], [2, 0]))], 1, 0.5, 2 / 3, 1, 1),
    ],
    ids=[
        "perfect",
        "none found",
        "half found",
        "a false box first",
        "found twice",
        "below the threshold",
        "loose",
        "empty frames",
        "the wrong class",
        "a class with nothing to find",
        "two classes",
    ],
)
def test_against_cases_worked_by_hand(frames, precision, recall, f1, map50, map50_95):
    scores = evaluate([Case(*frame) for frame in frames], min_score=0.3)
    expected = [precision, recall, f1, map50, map50_95, None]
    assert list(scores.model_dump().values()) == pytest.approx(expected)


@pytest.mark.parametrize(("centres", "monitored"), [([[5, 5]], 1), ([[55, 55]], 0.5), ([], 1)])
def test_monitored_ignores_a_false_box_that_holds_no_slot(centres, monitored):
    case = Case(of(A), of([STRAY, A], [0.9, 0.8]), np.float32(centres).reshape(-1, 2))
    scores = evaluate([case], 0.3)
    assert (scores.map50, scores.monitored_map50) == pytest.approx((0.5, monitored))


def test_more_than_cocos_usual_hundred_boxes_count():
    boxes = of(np.add(A, 20 * np.arange(250)[:, None]))
    assert evaluate([Case(boxes, boxes)], 0.3).map50 == pytest.approx(1)


def test_nothing_to_find_has_no_score():
    assert evaluate([Case(of(), of(A))], 0.3) is None
    assert mean_scores([None]) is None


def test_each_mean_is_over_those_that_have_the_figure():
    low = Scores(precision=0, recall=0, f1=0, map50=0, map50_95=0)
    mean = mean_scores([low, None, low.model_copy(update={"map50": 1, "monitored_map50": 0.8})])
    assert (mean.map50, mean.monitored_map50) == (0.5, 0.8)


def test_occupancy_counts_the_slots_that_both_name():
    truth = {"a": True, "b": False}
    frames = [
        (truth, {"a": True, "b": False, "unlabelled": True}),
        (truth, {"a": False, "b": True}),  # both wrong, and the count right
        (truth, {"a": True, "b": True}),
        (truth, {}),
    ]
    assert evaluate_occupancy(frames) == Occupancy(
        accuracy=0.5, count_error=1 / 3, frames=3, falsely_free=1 / 3, unknown=0
    )
    assert evaluate_occupancy(frames[3:]) is None


@pytest.mark.parametrize(
    ("truth", "said", "accuracy", "falsely_free", "unknown"),
    [
        ("TTFF", "TTFF", 1, 0, 0),
        ("TTFF", "FTFF", 0.75, 0.5, 0),
        ("TTFF", "TTTF", 0.75, 0, 0),
        ("TTFF", "?TFF", 0.75, 0, 0.25),
        ("TTFF", "TT?F", 0.75, 0, 0.25),
        ("TTFF", "????", 0, 0, 1),
        ("FFFF", "FFFT", 0.75, None, 0),
    ],
)
def test_unknown_is_wrong_but_not_falsely_free(truth, said, accuracy, falsely_free, unknown):
    def states(letters):
        return {str(n): {"T": True, "F": False, "?": None}[each] for n, each in enumerate(letters)}

    found = evaluate_occupancy([(states(truth), states(said))])
    assert (found.accuracy, found.falsely_free, found.unknown) == (accuracy, falsely_free, unknown)


def test_cameras_count_alike_in_the_mean_occupancy():
    small = Occupancy(accuracy=0.5, count_error=1, frames=1, falsely_free=None, unknown=0.5)
    large = Occupancy(accuracy=1, count_error=0, frames=9, falsely_free=0.2, unknown=0)
    mean = mean_occupancy([small, None, large])
    assert mean == Occupancy(
        accuracy=0.75, count_error=0.5, frames=10, falsely_free=0.2, unknown=0.25
    )
    assert mean_occupancy([None]) is None


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        pytest.param([(of(A), of(A))], 1, id="the same"),
        pytest.param([(of(A), of())], 0, id="a missed car"),
        pytest.param([(of(), of(A))], 0, id="a false box"),
        pytest.param([(of(), of())] * 3, None, id="empty frames"),
        pytest.param([(of(), of())] * 3 + [(of(A), of())], 0, id="empty frames and a missed car"),
        pytest.param([], None, id="no frames"),
    ],
)
def test_empty_frames_add_no_agreement(frames, expected):
    assert agreement([Case(*frame) for frame in frames]) == expected
