"""Car parks of painted blocks, and a teacher with a real one's weaknesses, behind real gRPC."""

from contextlib import contextmanager
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image

from parkfed.config.loading import changed
from parkfed.detections import Detections
from parkfed.orchestrator.oracle import labeller
from parkfed.orchestrator.oracle.server import OracleService, serve
from parkfed.orchestrator.oracle.teacher import Candidates
from parkfed.slots.outlines import Slots

_SMALLEST_SEEN = 20  # pixels, at the size at which the teacher looks


class BlockTeacher:
    """Finds blocks that are large enough in its look, and have their red half on top."""

    threads = 1

    def __init__(self, score):
        self.class_names = {0: "car", 1: "truck", 2: "bus"}
        self._score = score

    def detect(self, pixels, long_side):
        height, width = pixels.shape[:2]
        _, _, stats, _ = cv2.connectedComponentsWithStats(np.uint8(pixels[..., 2] > 127))
        boxes = [
            (x, y, x + w, y + h)
            for x, y, w, h, _ in stats[1:]
            if min(w, h) * long_side / max(width, height) >= _SMALLEST_SEEN
            and (pixels[y + h // 4, [x + w // 4, x + 3 * w // 4], 0] > 127).all()
        ]
        shares = np.reshape(boxes, (-1, 4)) / np.array([width, height] * 2)
        return Candidates(shares, np.tile([self._score, 0, 0], (len(boxes), 1)), exclusive=False)


def rows_of_cars(side, columns, rows, left=10, top=10):
    step = side * 3 // 2
    corners = [(left + step * x, top + step * y) for y in range(rows) for x in range(columns)]
    return Detections.of([(x, y, x + side, y + side) for x, y in corners])


def paint(cars, size_wh, *, seen_from_above=False):
    pixels = np.zeros((size_wh[1], size_wh[0], 3), np.uint8)
    for left, top, right, bottom in cars.xyxy.astype(int):
        pixels[top:bottom, left:right, 2] = 255
        pixels[top : (top + bottom) // 2, left:right, 0] = 0 if seen_from_above else 255
    return pixels


def save(pixels, file):
    Image.fromarray(pixels).save(file, compress_level=1)
    return file


def slots_under(cars, size_wh):
    corners = cars.xyxy[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return Slots({str(number): outline for number, outline in enumerate(corners)}, size_wh)


@contextmanager
def served(recipe, score=0.98, auth=None):
    with (
        patch.object(labeller, "load_teacher", lambda _: BlockTeacher(score)),
        serve(OracleService(recipe.oracle, recipe.classes), auth=auth) as address,
    ):
        yield changed(recipe, {"oracle.address": address})
