"""The directions of a view's edges, which hardly change with the light, and survive noise and fog.

Comparing them is far cheaper than finding landmarks, but reaches only over a slight turn.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Floats
from parkfed.media.frames import Pixels, resize
from parkfed.media.landmarks import Homography, spread

SIZE_WH = (320, 240)
_TILE_W, _TILE_H, _REACH = 38, 32, 8
# They leave out a tenth at the top and at the bottom, where captions turn with the camera.
_TILES_XY = list(product(range(8, 312, _TILE_W), range(24, 216, _TILE_H)))
_HALF_TILE = np.array([_TILE_W / 2, _TILE_H / 2], np.float32)
_NOISE = 1.0  # grey levels a pixel: a fainter slope counts for less and less
_MIN_STRENGTH = 20  # of 127
_MIN_CORRELATION = 0.25
_MIN_LEAD = 0.1  # over any other shift, since a lone straight line fits all along itself
_TOLERANCE = 1.0  # pixels
_MIN_TILES = 8
_MIN_SPREAD = 0.05  # of the frame: more than a logo, or a lorry that drives off


@dataclass(frozen=True)
class EdgeMatch:
    motion: Homography
    share: float
    """Of the tiles that could have been found."""


@dataclass(frozen=True)
class Edges:
    directions: NDArray[np.int8]
    """(height, width, 2), at twice each edge's angle, so that dark and light may swap."""

    @classmethod
    def of(cls, pixels: Pixels) -> Self:
        grey = resize(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8), SIZE_WH)
        smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
        x, y = (cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
        scale = 127 / (x * x + y * y + _NOISE**2)
        return cls(np.dstack([(x * x - y * y) * scale, 2 * x * y * scale]).astype(np.int8))

    def without(self, region: NDArray[np.bool_]) -> Self:
        """`region` is (height, width), of `SIZE_WH`."""
        return type(self)(np.where(region[..., None], np.int8(0), self.directions))

    @property
    def is_featureless(self) -> bool:
        return not _are_enough(np.array(self._tiles_xy, np.float32))

    def find_in(self, other: Self) -> EdgeMatch | None:
        shifts = {xy: shift for xy in self._tiles_xy if (shift := self._shift_of(xy, other))}
        if len(shifts) < _MIN_TILES:
            return None
        before: Floats = np.add(list(shifts), _HALF_TILE, dtype=np.float32)
        after = before + np.array(list(shifts.values()), np.float32)
        affine, agrees = cv2.estimateAffinePartial2D(
            before, after, ransacReprojThreshold=_TOLERANCE
        )
        if affine is None or not _are_enough(found := before[agrees.ravel() > 0]):
            return None
        to_pixels = np.diag([*SIZE_WH, 1])
        motion = np.linalg.inv(to_pixels) @ np.vstack([affine, [0, 0, 1]]) @ to_pixels
        return EdgeMatch(motion.astype(np.float32), len(found) / len(self._tiles_xy))

    @cached_property
    def _tiles_xy(self) -> list[tuple[int, int]]:
        """The corner of each tile that has edges."""
        return [xy for xy in _TILES_XY if self._tile(xy).std() >= _MIN_STRENGTH]

    def _tile(self, xy: tuple[int, int], around: int = 0) -> Floats:
        left, top = xy
        rows = slice(top - around, top + _TILE_H + around)
        return self.directions[rows, left - around : left + _TILE_W + around].astype(np.float32)

    def _shift_of(self, xy: tuple[int, int], other: Self) -> tuple[int, int] | None:
        fits = cv2.matchTemplate(other._tile(xy, _REACH), self._tile(xy), cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(fits)
        fits[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = 0
        shift = x - _REACH, y - _REACH
        is_inside = max(map(abs, shift)) < _REACH  # or a better fit may lie beyond
        is_clear = best >= _MIN_CORRELATION and best - fits.max() >= _MIN_LEAD
        return shift if is_inside and is_clear else None


def _are_enough(tiles_xy: Floats) -> bool:
    return len(tiles_xy) >= _MIN_TILES and spread(tiles_xy) >= _MIN_SPREAD * math.prod(SIZE_WH)
