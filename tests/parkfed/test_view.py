import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.student.predictor import Predictor
from parkfed.student.spec import StudentCard
from parkfed.view import CameraView

FRAME_WH = (128, 64)
BOX = Detections.of([10, 20, 40, 30])


def frame_with_the_box():
    pixels = np.zeros((64, 128, 3), np.uint8)
    pixels[20:30, 10:40] = 255
    return pixels


def box_around(pixels):
    rows, columns = np.nonzero(pixels[..., 0] == 255)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize("turns", range(4))
def test_boxes_turn_with_the_pixels_and_come_back(turns):
    view = CameraView(quarter_turns=turns)
    pixels, boxes = view.upright_pixels(frame_with_the_box()), view.upright_boxes(BOX, FRAME_WH)
    assert pixels.shape[1::-1] == view.upright_wh(FRAME_WH)
    assert boxes.xyxy.tolist() == [box_around(pixels)]
    assert view.boxes_in_frame(boxes, FRAME_WH).xyxy.tolist() == BOX.xyxy.tolist()


@pytest.mark.parametrize("turns", range(4))
def test_a_student_sees_the_upright_picture_and_answers_in_the_frame(turns):
    view = CameraView(quarter_turns=turns, image_size=128)
    card = StudentCard(class_names=["car"], image_size=640, stride=32).fitted_to(view)

    def run(pixels):
        np.testing.assert_array_equal(pixels, np.rot90(frame_with_the_box(), turns))
        box = Detections.of(box_around(pixels))
        return np.hstack([box.centres_xy, box.sizes_wh, [[0.9]]]).T

    found = Predictor(card, lambda _: run).detect(frame_with_the_box())
    np.testing.assert_allclose(found.xyxy, BOX.xyxy, atol=1e-4)
