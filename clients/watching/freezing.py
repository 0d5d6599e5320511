"""Tells a still scene from a frozen picture, even one under a running clock."""

import zlib
from collections import deque

import numpy as np

from parkfed.clients.watching.change import differing
from parkfed.media.frames import Pixels

_BANDS = 32
_CAPTION_SHARE = 0.15  # of the picture's rows: a line or two of text, drawn over a frozen picture
_REMEMBERED_FRAMES = 512


class FreezeDetector:
    """A sensor's noise makes even a still scene new, at the latest with each keyframe.

    A frozen picture that is encoded again may go round a few versions of itself, so a band of
    rows is new only if it repeats none since the scene last moved.
    """

    def __init__(self, frozen_after: float) -> None:
        self._frozen_after = frozen_after
        self._checksums: deque[list[int]] = deque(maxlen=_REMEMBERED_FRAMES)
        self._scene: Pixels | None = None
        self._seconds_stale = 0.0

    def is_frozen(self, pixels: Pixels, cells: Pixels, seconds_passed: float) -> bool:
        if differing(cells, self._scene).any(axis=1).mean() > _CAPTION_SHARE:
            self._scene = cells
            self._checksums.clear()
        bands = np.array_split(np.ascontiguousarray(pixels), _BANDS)
        checksums = [zlib.crc32(band.data) for band in bands]
        is_new = (np.reshape(self._checksums, (-1, _BANDS)) != checksums).all(axis=0)
        if is_new.any():
            self._checksums.append(checksums)
        if is_new.mean() > _CAPTION_SHARE:
            self._seconds_stale = 0
        else:
            self._seconds_stale += seconds_passed
        return self._seconds_stale >= self._frozen_after
