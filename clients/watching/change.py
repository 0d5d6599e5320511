"""Whether a scene has changed since the student last looked at it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of

_CELLS_ACROSS = 160  # a cell averages noise away, and is no larger than a far car
_SHARE_OF_CONTRAST = 0.3
_MIN_LEVELS, _MAX_LEVELS = 3, 10
_RESTLESS_RATE = 0.4
_RESTLESS_MEMORY = 20  # frames
_MAX_RESTLESS_SHARE = 0.02


def cells_of(pixels: Pixels) -> Pixels:
    return resize(pixels, fit_within(size_wh_of(pixels), _CELLS_ACROSS))


def differing(cells: Pixels, other: Pixels | None) -> NDArray[np.bool_]:
    """(rows, columns). Colour counts, and a dim picture needs less of a difference."""
    if other is None or cells.shape != other.shape:
        return np.ones(cells.shape[:2], bool)
    _, contrasts = cv2.meanStdDev(cells[::4])
    levels = min(max(int(_SHARE_OF_CONTRAST * contrasts.max()), _MIN_LEVELS), _MAX_LEVELS)
    red, green, blue = cv2.split(cv2.absdiff(cells, other))
    return np.asarray(np.maximum(np.maximum(red, green), blue) > levels)


class ChangeDetector:
    """One cell is enough, and the comparison is with the kept frame, so slow drift adds up."""

    def __init__(self) -> None:
        self._kept: Pixels | None = None
        self._previous: Pixels | None = None
        self._frame_wh = (0, 0)
        self._change_rates: NDArray[np.float32] = np.zeros(0, np.float32)

    def keep(self, cells: Pixels) -> None:
        self._kept = cells

    def has_changed(self, pixels: Pixels, cells: Pixels) -> bool:
        """Call it for every frame."""
        if size_wh_of(pixels) != self._frame_wh:
            self._frame_wh, self._kept = size_wh_of(pixels), None
            self._change_rates = np.zeros(cells.shape[:2], np.float32)
        stirring = cv2.dilate(differing(cells, self._previous).view(np.uint8), np.ones((3, 3)))
        self._change_rates += (stirring - self._change_rates) / _RESTLESS_MEMORY
        self._previous = cells
        changed = differing(cells, self._kept)
        # A small patch that never rests is the camera's clock, or a flag. A large one may be rain.
        restless = self._change_rates > _RESTLESS_RATE
        if restless.mean() < _MAX_RESTLESS_SHARE:
            changed &= ~restless
        return bool(changed.any())
