"""The slots that lie in the dark, or under a privacy mask, of an otherwise usable picture."""

import cv2

from parkfed.clients.watching.regions import crop
from parkfed.detections import Detections
from parkfed.media.frames import Pixels

# The least mean level, and the largest share that is wholly black, as a mask is. The two pairs lie
# apart, so that dusk does not make a slot flicker.
_TO_STAY_LIT, _TO_BECOME_LIT = (6, 0.4), (9, 0.25)


def dark_slots(cells: Pixels, regions: Detections, dark_before: set[int]) -> set[int]:
    """By their number. A student finds no car there, which does not make them free."""
    return {
        number
        for number, xyxy in enumerate(regions.xyxy)
        if _is_dark(crop(cells, xyxy), was_dark=number in dark_before)
    }


def _is_dark(patch: Pixels, *, was_dark: bool) -> bool:
    min_level, max_black = _TO_BECOME_LIT if was_dark else _TO_STAY_LIT
    return bool(max(cv2.mean(patch)) < min_level or 1 - patch.any(axis=2).mean() > max_black)
