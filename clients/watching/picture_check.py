"""Tells a real picture from a black or a frozen one."""

import zlib
from collections import deque

import cv2
import numpy as np

from parkfed.clients.watching.change import differing
from parkfed.media.frames import Pixels, resize
from parkfed.protocol.reports import PictureState

_COARSE_WH = (64, 48)
_CAPTION_SHARE = 0.05  # of the picture: a clock, or the words "no signal"
_MIN_CONTRAST = 4  # grey levels
_REMEMBERED_FRAMES = 512


def is_blank(cells: Pixels) -> bool:
    """Judged by contrast and not by brightness, since a night picture is dark too."""
    grey = cv2.cvtColor(resize(cells, _COARSE_WH), cv2.COLOR_RGB2GRAY)
    # Privacy masks and borders are black, and would lend a grey picture their contrast.
    lit = grey[cv2.erode(grey, np.ones((3, 3))) > 0]
    if lit.size < _CAPTION_SHARE * grey.size:
        return True
    levels, outliers = np.sort(lit, kind="stable"), int(_CAPTION_SHARE * lit.size)
    return bool(levels[-1 - outliers] - levels[outliers] < _MIN_CONTRAST)


class PictureCheck:
    """A sensor's noise makes even a still scene new, at the latest with each keyframe.

    A frozen picture that is encoded again may go round a few versions of itself, so a frame is
    new only if it repeats none since the scene last moved.
    """

    def __init__(self, frozen_after: float) -> None:
        self._frozen_after = frozen_after
        self._checksums: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)
        self._scene: Pixels | None = None
        self._seconds_stale = 0.0

    def state_of(self, pixels: Pixels, cells: Pixels, seconds_passed: float) -> PictureState:
        if is_blank(cells):
            return "black"
        if self._scene is None or differing(cells, self._scene).any():
            self._scene = cells
            self._checksums.clear()
        if (checksum := zlib.crc32(np.ascontiguousarray(pixels).data)) in self._checksums:
            self._seconds_stale += seconds_passed
        else:
            self._checksums.append(checksum)
            self._seconds_stale = 0
        return "frozen" if self._seconds_stale >= self._frozen_after else "ok"
