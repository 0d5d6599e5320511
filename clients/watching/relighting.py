"""Keeps the parked cars that a student loses when the light changes.

A car is kept while the light is unlike that in which it was last found, and its place still shows
the same pattern. So the student is overruled only with a reason, and never towards "free".
"""

from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np

from parkfed.detections import Detections, Floats
from parkfed.frames import Pixels, size_wh_of
from parkfed.slots import Slots
from parkfed.spotter import FrameResult

_PATTERN_WH = (12, 12)
_MIN_CORRELATION = 0.85
_MIN_IOU = 0.3
_LIGHT_RATIO = 1.3
_LIGHT_FLOOR = 2  # levels; a ratio of less is noise


class Relighting:
    def __init__(self, patience: float) -> None:
        """A car that is neither found nor kept for `patience` seconds is forgotten."""
        self._cars, self._slots = _Memory(patience), _Memory(patience)

    def completed(
        self, result: FrameResult, pixels: Pixels, slots: Slots | None, seconds_passed: float
    ) -> FrameResult:
        view, size_wh = _View(pixels), size_wh_of(pixels)
        boxes = Detections.of(result.boxes.xyxy / np.tile(size_wh, 2))
        kept = self._cars.kept(boxes, view, seconds_passed).scaled(*size_wh)
        taken = result.slots
        if slots and taken:
            corners = [[*each.min(axis=0), *each.max(axis=0)] for each in slots.outlines.values()]
            shares = corners / np.tile(slots.size_wh or size_wh, 2)
            places = Detections.of(shares, class_ids=range(len(taken)))
            found = places[np.array(list(taken.values()))]
            numbers = self._slots.kept(found, view, seconds_passed).class_ids
            taken = {name: taken[name] or number in numbers for number, name in enumerate(taken)}
        return FrameResult(Detections.concatenate([result.boxes, kept]), None, taken)


class _View:
    def __init__(self, pixels: Pixels) -> None:
        self._grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        red, green, blue = pixels[::16, ::16].reshape(-1, 3).T.astype(np.float32)
        colourfulness = np.mean(abs(red - green) + abs(blue - green))
        self.light: Floats = np.log(np.array([green.mean(), colourfulness]) + _LIGHT_FLOOR)

    def pattern(self, xyxy: Floats) -> Floats:
        """A unit vector that brightness and contrast do not alter. `xyxy` is in shares."""
        height, width = self._grey.shape
        left, top, right, bottom = (xyxy.clip(0, 1) * ((width - 1, height - 1) * 2)).astype(int)
        patch = self._grey[top : bottom + 1, left : right + 1]
        values = cv2.resize(patch, _PATTERN_WH, interpolation=cv2.INTER_AREA).ravel()
        centred = values - values.mean()
        return np.asarray(centred / (np.linalg.norm(centred) or 1), np.float32)


@dataclass(frozen=True)
class _Place:
    xyxy: Floats
    class_id: int
    pattern: Floats
    light: Floats
    seconds_lost: float = 0

    def is_relit(self, view: _View) -> bool:
        other_light = abs(view.light - self.light).max() > np.log(_LIGHT_RATIO)
        return bool(other_light and view.pattern(self.xyxy) @ self.pattern > _MIN_CORRELATION)


class _Memory:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._places: list[_Place] = []

    def kept(self, found: Detections, view: _View, seconds_passed: float) -> Detections:
        """The boxes from before that `found` lacks, in their class, only because of the light."""
        before = _boxes_of(self._places)
        same = (before.iou(found) > _MIN_IOU) & (before.class_ids[:, None] == found.class_ids)
        kept, lost = [], []
        for place in compress(self._places, ~same.any(axis=1)):
            if place.is_relit(view):
                kept.append(replace(place, seconds_lost=0))
            elif (seconds := place.seconds_lost + seconds_passed) < self._patience:
                lost.append(replace(place, seconds_lost=seconds))
        rows = zip(found.xyxy, found.class_ids, strict=True)
        seen = [_Place(xyxy, class_id, view.pattern(xyxy), view.light) for xyxy, class_id in rows]
        self._places = seen + kept + lost
        return _boxes_of(kept)


def _boxes_of(places: list[_Place]) -> Detections:
    return Detections.of([each.xyxy for each in places], 1, [each.class_id for each in places])
