"""Runs a trained detector: from a frame to its input, and from its output to boxes."""

import threading
from collections.abc import Callable

import cv2
import numpy as np

from parkfed.detections import MIN_SCORE, Detections, Floats, xyxy_of
from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of
from parkfed.student.runtimes import Runner
from parkfed.student.spec import StudentCard

PAD_COLOUR = (114, 114, 114)
_NMS_IOU = 0.5


class Predictor:
    """`load` makes a runner for an input size, since the fast runtimes are built for one."""

    def __init__(self, card: StudentCard, load: Callable[[tuple[int, int]], Runner]) -> None:
        self.card = card
        self._load = load
        self._runners: dict[tuple[int, int], Runner] = {}
        self._loading = threading.Lock()

    def detect(self, pixels: Pixels, min_score: float = MIN_SCORE) -> Detections:
        padded = input_for(self.card, pixels)
        with self._loading:
            if (input_wh := size_wh_of(padded)) not in self._runners:
                self._runners[input_wh] = self._load(input_wh)
        rows = self._runners[input_wh](padded)
        return decode_rows(rows, size_wh_of(pixels), self.card, min_score)


def input_for(card: StudentCard, pixels: Pixels) -> Pixels:
    """A frame as that student sees it: upright, scaled and padded."""
    return letterbox(card.view.upright_pixels(pixels), card.image_size, card.stride)


def letterbox(pixels: Pixels, long_side: int, stride: int) -> Pixels:
    """Scale, then pad right and below to a multiple of `stride`."""
    width, height = fit_within(size_wh_of(pixels), long_side)
    scaled = resize(pixels, (width, height))
    padded = cv2.copyMakeBorder(
        scaled, 0, -height % stride, 0, -width % stride, cv2.BORDER_CONSTANT, value=PAD_COLOUR
    )
    return np.asarray(padded, np.uint8)


def decode_rows(
    rows: Floats, frame_wh: tuple[int, int], card: StudentCard, min_score: float = MIN_SCORE
) -> Detections:
    """`rows` is (4 + classes, anchors): cxcywh in the student's input, then probabilities."""
    # Weak boxes vote on where the strong ones lie, so a threshold must not move a box.
    rows = rows[:, rows[4:].max(axis=0) >= min(min_score, MIN_SCORE)]
    probabilities = rows[4:]
    candidates = Detections.of(
        xyxy_of(rows[:2].T, rows[2:4].T),
        probabilities.max(axis=0),
        probabilities.argmax(axis=0),
    )
    upright_wh = card.view.upright_wh(frame_wh)
    scale = np.divide(upright_wh, fit_within(upright_wh, card.image_size))
    upright = candidates.scaled(*scale).clipped(upright_wh)
    return card.view.boxes_in_frame(
        upright[upright.areas > 0].merged(_NMS_IOU, min_score), frame_wh
    )
