"""How a view's pattern has moved, when the camera was nudged or its mast has warped.

A faint pattern is found again in any light, where a bare car park has too few landmarks.
"""

from functools import cached_property
from itertools import product

import cv2
import numpy as np

from parkfed.detections import Floats

# A first guess tries each of these, as whole patterns stop matching halfway between two.
_DEGREES = (0, -1.5, 1.5, -3, 3, -4.5, 4.5)
_ZOOMS = (1, 0.97, 1.03, 0.94, 1.06)

# It is then refined by where square tiles of the pattern lie. These are in pixels.
_TILE = 32
_REACHES = (7, 3)
_TOLERANCE = 1.5
_MIN_TILE_MATCH = 0.2
_MIN_TILES = 8


class MotionFinder:
    def __init__(self, usual: Floats) -> None:
        self._usual = usual
        self._spectrum = _spectrum_of(usual)

    def has_shifted(self, seen: Floats) -> bool:
        """A quick test, for a shift by more than about a pixel."""
        return bool(_best_shift(_spectrum_of(seen), self._spectrum)[1].any())

    def find(self, seen: Floats) -> Floats | None:
        """The homography from the usual pattern to the one seen, if enough of it is found."""
        spectrum = _spectrum_of(seen)
        guesses = [(*_best_shift(spectrum, theirs), turn) for turn, theirs in self._turns]
        _, shift_xy, turn = max(guesses, key=lambda guess: guess[0])
        motion = turn.copy()
        motion[:2, 2] += shift_xy
        for reach in _REACHES:
            step = _tile_motion(self._usual, moved(seen, np.linalg.inv(motion)), reach)
            if step is None:
                return None
            motion = motion @ step
        return motion

    @cached_property
    def _turns(self) -> list[tuple[Floats, Floats]]:
        """Each as a homography, with the spectrum of the pattern that it gives."""
        centre_xy = (self._usual.shape[1] / 2, self._usual.shape[0] / 2)
        turns = (
            np.vstack([cv2.getRotationMatrix2D(centre_xy, *each), (0, 0, 1)]).astype(np.float32)
            for each in product(_DEGREES, _ZOOMS)
        )
        return [(turn, _spectrum_of(moved(self._usual, turn))) for turn in turns]


def moved(values: Floats, motion: Floats, border: int = cv2.BORDER_CONSTANT) -> Floats:
    size_wh = values.shape[::-1]
    return np.asarray(cv2.warpPerspective(values, motion, size_wh, borderMode=border), np.float32)


def _spectrum_of(pattern: Floats) -> Floats:
    """At half the size, and with a norm of 1."""
    halved = cv2.resize(pattern, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    unit = np.asarray(halved / (cv2.norm(halved) or 1), np.float32)
    return np.asarray(cv2.dft(unit), np.float32)


def _best_shift(seen: Floats, usual: Floats) -> tuple[float, Floats]:
    """How well two spectra match at best, and at which (x, y)."""
    scores = cv2.idft(cv2.mulSpectrums(seen, usual, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    _, score, _, best_xy = cv2.minMaxLoc(scores)
    size_wh = np.array(scores.shape[::-1])
    return score, np.asarray(2 * ((best_xy + size_wh // 2) % size_wh - size_wh // 2), np.float32)


def _tile_motion(usual: Floats, seen: Floats, reach: int) -> Floats | None:
    padded, before_xy, after_xy = np.pad(seen, reach), [], []
    for top, left in product(*(range(0, side - _TILE + 1, _TILE) for side in usual.shape)):
        tile = usual[top : top + _TILE, left : left + _TILE]
        around = padded[top : top + _TILE + 2 * reach, left : left + _TILE + 2 * reach]
        _, score, _, found_xy = cv2.minMaxLoc(cv2.matchTemplate(around, tile, cv2.TM_CCORR_NORMED))
        if score > _MIN_TILE_MATCH:
            before_xy.append(np.add((left, top), _TILE / 2))
            after_xy.append(before_xy[-1] + found_xy - reach)
    if len(before_xy) < _MIN_TILES:
        return None
    step, agrees = cv2.findHomography(
        np.array(before_xy), np.array(after_xy), cv2.RANSAC, _TOLERANCE, maxIters=200
    )
    if step is None or agrees.sum() < _MIN_TILES:
        return None
    return np.asarray(step, np.float32)
