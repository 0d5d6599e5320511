"""Privacy masks: the parts of a view that nobody may see."""

from collections.abc import Sequence

import cv2
import numpy as np

from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, size_wh_of

Polygon = Sequence[tuple[float, float]]
"""Corners as (x, y), in shares of the upright frame's width and height."""


class Masks:
    def __init__(self, polygons: Sequence[Polygon]) -> None:
        self._polygons = [np.array(polygon, float) for polygon in polygons]
        for number, corners in enumerate(self._polygons, start=1):
            if not ((corners >= 0) & (corners <= 1)).all():
                raise ParkfedError(
                    f"Mask {number} has a corner outside the frame. "
                    "Give x and y as shares of its width and height, from 0 to 1."
                )
            if len(corners) < 3 or np.linalg.matrix_rank(corners - corners[0]) < 2:
                raise ParkfedError(
                    f"Mask {number} covers nothing. Give three or more corners around the area."
                )

    def black_out(self, pixels: Pixels) -> Pixels:
        if not self._polygons:
            return pixels
        masked = pixels.copy()
        # One at a time: drawn together, their overlaps would be left clear.
        for corners in self._polygons:
            cv2.fillPoly(masked, [np.rint(corners * size_wh_of(pixels)).astype(np.int32)], (0,) * 3)
        return masked
