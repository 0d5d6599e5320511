"""Keeps the parked cars that a student loses when the light changes.

A car is kept while the light is unlike that in which it was last found, and its place still shows
the same pattern. So the student is overruled only with a reason, and never towards "free".
"""

from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np

from parkfed.clients.watching.regions import crop
from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels

_PATTERN_WH = (12, 12)
_MIN_CORRELATION = 0.85
_MIN_IOU = 0.3
_LIGHT_RATIO = 1.3
_LIGHT_FLOOR = 2  # levels; a ratio of less is noise


class View:
    def __init__(self, pixels: Pixels) -> None:
        self._grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        red, green, blue = pixels[::16, ::16].reshape(-1, 3).T.astype(np.float32)
        colourfulness = np.mean(abs(red - green) + abs(blue - green))
        self.light: Floats = np.log(np.array([green.mean(), colourfulness]) + _LIGHT_FLOOR)

    def pattern(self, xyxy: Floats) -> Floats:
        """A unit vector that brightness and contrast do not alter. `xyxy` is in shares."""
        patch = crop(self._grey, xyxy)
        values = cv2.resize(patch, _PATTERN_WH, interpolation=cv2.INTER_AREA).ravel()
        centred = values - values.mean()
        return np.asarray(centred / (np.linalg.norm(centred) or 1), np.float32)


@dataclass(frozen=True)
class _Place:
    xyxy: Floats
    class_id: int
    pattern: Floats
    light: Floats
    seconds_found: float
    seconds_lost: float = 0

    def is_relit(self, view: View) -> bool:
        other_light = abs(view.light - self.light).max() > np.log(_LIGHT_RATIO)
        return bool(other_light and view.pattern(self.xyxy) @ self.pattern > _MIN_CORRELATION)


class RelitPlaces:
    """A place counts once found for `patience` seconds, and is forgotten once lost for as long."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._places: list[_Place] = []

    def kept(
        self, found: Detections, view: View, since_frame: float, since_look: float
    ) -> Detections:
        """The boxes from before that `found` lacks, in their class, only because of the light.

        The times are seconds since the last frame, and since the last that was not skipped.
        """
        if not self._patience:
            return Detections.of()
        before = _boxes_of(self._places)
        same = (before.iou(found) > _MIN_IOU) & (before.class_ids[:, None] == found.class_ids)
        kept, lost = [], []
        for place in compress(self._places, ~same.any(axis=1)):
            has_stayed = place.seconds_found + since_look - since_frame >= self._patience
            if has_stayed and place.is_relit(view):
                kept.append(replace(place, seconds_found=self._patience, seconds_lost=0))
            elif (seconds := place.seconds_lost + since_frame) < self._patience:
                lost.append(replace(place, seconds_lost=seconds))
        ages = np.array([place.seconds_found + since_look for place in self._places])
        rows = zip(found.xyxy, found.class_ids, (same.T * ages).max(axis=1, initial=0), strict=True)
        seen = [_Place(xyxy, kind, view.pattern(xyxy), view.light, age) for xyxy, kind, age in rows]
        self._places = seen + kept + lost
        return _boxes_of(kept)


def _boxes_of(places: list[_Place]) -> Detections:
    return Detections.of([each.xyxy for each in places], 1, [each.class_id for each in places])
