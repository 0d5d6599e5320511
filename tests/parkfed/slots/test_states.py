"""From boxes and the classifier's logits to the states that users are told."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from parkfed.analyser import FrameAnalyser
from parkfed.config.recipe import RenderedConfig, StudentConfig
from parkfed.detections import Detections
from parkfed.media.frames import read_frame, size_wh_of
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.slots.matching import match_boxes_to_slots
from parkfed.slots.states import fullness_log_odds, fused_log_odds
from parkfed.view import UNFITTED
from tests.clients.labelling.painted_cars import rows_of_cars, slots_under

ROW = rows_of_cars(20, 11, 1)
LAYOUT = slots_under(ROW, (400, 100)).layout((400, 100))
SURE = 8  # a logit


def is_last_taken(others, score, logit):
    """In a row of slots, the first `others` of which plainly hold a car."""
    boxes = Detections.concatenate([ROW[:others], Detections.of(ROW.xyxy[-1], score)])
    by_boxes = match_boxes_to_slots(boxes[boxes.scores > 0], LAYOUT).log_odds
    by_pixels = np.where(np.arange(len(ROW)) < others, SURE, -SURE).astype(np.float32)
    by_pixels[-1] = logit or 0
    is_seen = np.ones(len(ROW), bool)
    return fused_log_odds(by_boxes, None if logit is None else by_pixels, is_seen)[-1] > 0


@pytest.mark.parametrize(
    ("others", "score", "logit", "is_taken"),
    [
        pytest.param(5, 0.9, None, True, id="a box and no classifier"),
        pytest.param(5, 0, None, False, id="no box and no classifier"),
        pytest.param(5, 0.9, np.nan, True, id="a box and a classifier that diverged"),
        pytest.param(5, 0, SURE, True, id="a car that only the classifier sees"),
        pytest.param(0, 0, SURE, True, id="the same in an empty car park"),
        pytest.param(0, 0.9, -0.1, True, id="a car that only the detector sees"),
        pytest.param(5, 0, 0.1, False, id="no box and a doubtful classifier"),
        pytest.param(5, 0.1, -SURE, False, id="a weak box on plain ground"),
        pytest.param(10, 0.012, None, False, id="the last slot with the faintest box"),
        pytest.param(10, 0.012, -SURE, False, id="the same with a classifier"),
    ],
)
def test_the_detector_and_the_classifier_together(others, score, logit, is_taken):
    assert is_last_taken(others, score, logit) == is_taken


def test_fullness_counts_only_the_slots_that_are_seen():
    log_odds = np.float32([[5, 5, 5, -5], [-5, -5, -5, 5], [5, -5, 5, 5], [5, 5, 5, 5]])
    is_seen = np.array([[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]], bool)
    assert np.sign(fullness_log_odds(log_odds, is_seen)).ravel().tolist() == [1, -1, 0, 0]


@pytest.fixture(scope="module")
def night():
    """A lamp-lit frame, with a bright sign painted in each empty bay."""
    car_park = RenderedCarPark(
        RenderedConfig(cameras=1, nights=True, train_frames=6, test_frames=1)
    )
    truth = car_park.truth("camera1")
    nights = car_park.cameras["camera1"].train[1::3]
    frame = min(nights, key=lambda frame: len(truth.boxes[frame]))
    pixels, states = read_frame(frame).copy(), truth.occupancy[frame]
    for name, outline in truth.slots.outlines_in(size_wh_of(pixels)).items():
        if not states[name]:
            sign = 0.3 * outline + 0.7 * outline.mean(axis=0)
            cv2.fillConvexPoly(pixels, sign.astype(np.int32), (230, 230, 230))
    card = SimpleNamespace(class_names=["vehicle"], view=UNFITTED)
    predictor = SimpleNamespace(detect=lambda *_: truth.boxes[frame], card=card)

    def look(**parts):
        return FrameAnalyser(predictor, StudentConfig(), truth.slots, **parts).look(pixels)

    return look, states


def test_an_empty_painted_bay_is_not_taken_at_night(night):
    look, states = night
    said = [state for name, state in look().slots.items() if not states[name]]
    assert False in said
    assert True not in said


def test_a_useless_student_answers_unknown_and_says_why(night):
    look, states = night
    line = look(problem="It saw no car.").to_json()
    assert line["slots"] == line["confidence"] == dict.fromkeys(states)
    assert (line["count"], line["fault"]) == (None, "It saw no car.")
