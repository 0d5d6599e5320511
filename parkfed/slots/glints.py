"""An unlit car has no shape for a student to find, but its glass and paint mirror distant lamps.

Asphalt does not, so a glint in a dark slot gives the car away.
"""

import cv2
import numpy as np

from parkfed.detections import Floats
from parkfed.media.frames import Pixels

_MARGIN = 0.1  # of the slot on each side, where a neighbour may glint
_DARK_BELOW = 12  # the slot's median grey level
_NOISE_BLUR = 1  # in pixels
_MAX_WIDTH = 0.25  # of the slot; anything wider is a pool of light
# A glint stands out by this many levels, plus this many times the slot's own, unlike road paint.
_MIN_RISE, _MIN_RATIO = 6, 3


def glints(pixels: Pixels, slot_xyxy: Floats) -> bool:
    """Whether the slot is dark, but for a small bright spot."""
    inset = (slot_xyxy[2:] - slot_xyxy[:2]) * _MARGIN
    left, top, right, bottom = (slot_xyxy + np.hstack([inset, -inset])).clip(0).astype(int)
    if not (patch := pixels[top:bottom, left:right]).size:
        return False
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
    if 2 * np.count_nonzero(grey < _DARK_BELOW) < grey.size:  # far quicker than the median
        return False
    grey = cv2.GaussianBlur(grey, (0, 0), _NOISE_BLUR)
    width = max(3, int(min(grey.shape) * _MAX_WIDTH)) | 1  # an even one would shift edges
    spots = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((width, width), np.uint8))
    return bool(spots.max() >= _MIN_RISE + _MIN_RATIO * np.median(grey))
