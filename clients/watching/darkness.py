"""The slots that lie in the dark, or under a privacy mask, of an otherwise usable picture."""

import cv2

from clients.watching.regions import crop
from parkfed.detections import Detections
from parkfed.frames import Pixels

# Mean levels. They lie apart, so that dusk does not make a slot flicker.
_DARK_BELOW, _LIT_FROM = 6, 9


def dark_slots(cells: Pixels, regions: Detections, dark_before: set[int]) -> set[int]:
    """By their number. A student finds no car there, which does not make them free."""
    levels = (max(cv2.mean(crop(cells, xyxy))) for xyxy in regions.xyxy)
    return {
        number
        for number, level in enumerate(levels)
        if level < (_LIT_FROM if number in dark_before else _DARK_BELOW)
    }
