"""Tells a still scene from a frozen picture, even one under a running clock."""

import zlib

import numpy as np

from parkfed.clients.watching.change import differing
from parkfed.media.frames import Pixels

_PATCHES_DOWN, _PATCHES_ACROSS, _PATCH_SIDE = 15, 20, 16
_MIN_RANGE = 8  # levels; an encoder repeats a plainer patch even in a live picture
_MIN_NEW_SHARE = 0.4  # an encoder carries a clock's changes into as much as a third of the patches
_CAPTION_SHARE = 0.15  # of the picture's rows: a line or two of text
_REMEMBERED_FRAMES = 512


class FreezeDetector:
    """A sensor's noise makes even a still scene new all over, at the latest with each keyframe.

    A frozen picture that is encoded again may go round a few versions of itself, so a patch is
    new only if it repeats none since the scene last moved.
    """

    def __init__(self, frozen_after: float) -> None:
        self._frozen_after = frozen_after
        self._checksums = np.zeros((0, _PATCHES_DOWN * _PATCHES_ACROSS), np.uint32)
        self._scene: Pixels | None = None
        self._seconds_stale = 0.0

    def is_frozen(self, pixels: Pixels, cells: Pixels, seconds_passed: float) -> bool:
        if differing(cells, self._scene).any(axis=1).mean() > _CAPTION_SHARE:
            self._scene, self._checksums = cells, self._checksums[:0]
        patches = _patches_of(pixels)
        checksums = np.array([zlib.crc32(patch.data) for patch in patches], np.uint32)
        is_new = (self._checksums != checksums).all(axis=0)
        if is_new.any():
            self._checksums = np.vstack([checksums, self._checksums])[:_REMEMBERED_FRAMES]
        is_telling = np.ptp(patches, axis=1) >= _MIN_RANGE
        if is_new.all() or is_new[is_telling].sum() > _MIN_NEW_SHARE * is_telling.sum():
            self._seconds_stale = 0
        else:
            self._seconds_stale += seconds_passed
        return self._seconds_stale >= self._frozen_after


def _patches_of(pixels: Pixels) -> Pixels:
    """(patches, values): squares of the green channel, spread evenly over the frame."""
    rows, columns = (
        (np.arange(count)[:, None] * size // count + np.arange(_PATCH_SIDE)).clip(0, size - 1)
        for size, count in zip(pixels.shape, (_PATCHES_DOWN, _PATCHES_ACROSS), strict=False)
    )
    patches = pixels[rows[:, None, :, None], columns[None, :, None, :], 1]
    return np.ascontiguousarray(patches.reshape(-1, _PATCH_SIDE**2))
