"""Cuts a slot out of a frame, as the square picture that the slot teacher looks at."""

import math
from functools import cache

import cv2
import numpy as np

from parkfed.detections import Floats
from parkfed.media.frames import Pixels
from parkfed.slots.corners import four_corners

CROP_SIDE = 84
_MARGIN = 0.1  # on each side, as a share of the slot
_OUTSIDE_RGB = (124, 116, 104)  # the mean of what DINOv2 was trained on
_MAX_OVERSAMPLING = 4
_DAYLIGHT_LEVEL, _MAX_GAIN = 110, 4


def crop_slot(pixels: Pixels, outline: Floats) -> Pixels:
    """The outline and a margin, stretched to an upright square, and brightened if it is dark."""
    corners = four_corners(outline)
    longest_side = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).max()
    # Sampling a large slot sparsely would turn the grain of its ground into false edges.
    oversampling = min(max(math.ceil(longest_side / CROP_SIDE), 1), _MAX_OVERSAMPLING)
    positions = _corner_weights(oversampling * CROP_SIDE) @ (corners - 0.5)
    crop = cv2.remap(
        pixels, positions[..., 0], positions[..., 1], cv2.INTER_LINEAR, borderValue=_OUTSIDE_RGB
    )
    crop = cv2.resize(crop, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA)
    gain = np.clip(_DAYLIGHT_LEVEL / max(crop.mean(), 1), 1, _MAX_GAIN)
    return np.asarray(cv2.convertScaleAbs(crop, alpha=float(gain)), np.uint8)


def is_in_frame(outline: Floats, frame_wh: tuple[int, int]) -> bool:
    return bool((outline.max(axis=0) > 0).all() and (outline.min(axis=0) < frame_wh).all())


@cache
def _corner_weights(side: int) -> Floats:
    """(side, side, 4): each pixel as a blend of the corners. No outline makes this singular."""
    shares = (np.arange(side) + 0.5) / side * (1 + 2 * _MARGIN) - _MARGIN
    x, y = np.meshgrid(shares, shares)
    return np.stack([(1 - x) * (1 - y), x * (1 - y), x * y, (1 - x) * y], -1, dtype=np.float32)
