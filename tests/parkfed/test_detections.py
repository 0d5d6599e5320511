import cv2
import numpy as np
import pytest

from parkfed.detections import Detections
from parkfed.student.predictor import PAD_COLOUR, decode_rows, letterbox
from parkfed.student.spec import StudentCard

A, NEAR, FAR = [0, 0, 10, 10], [1, 0, 11, 10], [50, 50, 60, 60]
of = Detections.of


@pytest.mark.parametrize(
    ("other", "iou"), [(A, 1), (NEAR, 9 / 11), (FAR, 0), ([0, 0, 5, 5], 0.25), ([3, 3, 3, 3], 0)]
)
def test_iou(other, iou):
    assert of(A).iou(of(other)).item() == pytest.approx(iou)


@pytest.mark.parametrize(
    ("boxes", "min_iou", "min_score", "expected"),
    [
        (of(), 0.5, 0, []),
        (of([A, FAR], [0.4, 0.8]), 0.5, 0, [FAR, A]),
        (of([A, NEAR], [0.8, 0.4]), 0.5, 0, [[0.2, 0, 10.2, 10]]),
        (of([A, NEAR], [0.8, 0.4]), 0.5, 0.6, [[0.2, 0, 10.2, 10]]),
        (of([A, NEAR], [0.8, 0.4]), 0.9, 0, [A, NEAR]),
        (of([A, NEAR], [0.8, 0.4], [0, 1]), 0.5, 0, [A, NEAR]),
        (of([A, FAR], [0.8, 0.4]), 0, 0, [A, FAR]),
        (of([A, NEAR], [0.8, 0.4]), 1, 0, [A, NEAR]),
        (of(A, 0.2), 0.5, 0.6, []),
    ],
)
def test_merged(boxes, min_iou, min_score, expected):
    before = boxes.xyxy.copy()
    merged = boxes.merged(min_iou, min_score)
    np.testing.assert_allclose(merged.xyxy, np.reshape(expected, (-1, 4)), atol=1e-5)
    np.testing.assert_array_equal(boxes.xyxy, before)


def test_a_letterbox_pads_below_to_the_stride():
    padded = letterbox(np.zeros((100, 256, 3), np.uint8), 128, 32)
    assert padded.shape == (64, 128, 3)
    assert not padded[:50].any()
    assert (padded[50:] == PAD_COLOUR).all()


@pytest.mark.parametrize(
    ("row", "xyxy", "class_ids"),
    [
        ([20, 10, 10, 4, 0.1, 0.9], [[30, 16, 50, 24]], [1]),
        ([126, 48, 10, 10, 0.9, 0], [[242, 86, 256, 100]], [0]),
        ([20, 60, 10, 4, 0.9, 0], [], []),
        ([20, 10, 10, 4, 0.001, 0], [], []),
    ],
    ids=["scaled", "clipped", "in the padding", "too weak"],
)
def test_rows_are_decoded_into_the_frame(row, xyxy, class_ids):
    card = StudentCard(class_names=["car", "bus"], image_size=128, stride=32)
    found = decode_rows(np.float32([row]).T, (256, 100), card)
    np.testing.assert_allclose(found.xyxy, np.reshape(xyxy, (-1, 4)), atol=1e-4)
    assert found.class_ids.tolist() == class_ids


@pytest.mark.parametrize("min_iou", [0.2, 0.5, 0.8])
def test_merging_in_blocks_keeps_what_plain_suppression_keeps(min_iou):
    rng = np.random.default_rng(0)
    corners, sizes = rng.uniform(0, 400, (3000, 2)), rng.uniform(10, 60, (3000, 2))
    boxes = of(np.hstack([corners, corners + sizes]), rng.permutation(3000) / 3000 + 1e-3)
    plain = cv2.dnn.NMSBoxes(boxes.xywh, boxes.scores, 0, min_iou)
    assert boxes.merged(min_iou).scores.tolist() == boxes.scores[plain].tolist()


def test_a_student_that_sees_a_thousand_cars_gives_a_thousand_boxes():
    centres = np.mgrid[20:2000:50, 20:1250:50].reshape(2, -1).repeat(9, axis=1)
    jitter = np.random.default_rng(0).uniform(-2, 2, centres.shape)
    rows = np.vstack([centres + jitter, np.tile([[40], [40], [0.8]], centres.shape[1])])
    card = StudentCard(class_names=["car"], image_size=2048, stride=32)
    assert len(decode_rows(np.float32(rows), (2048, 1280), card)) == 1000
