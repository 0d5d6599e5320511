"""Rectangles in shares of a frame's width and height, which hold at any resolution."""

import numpy as np

from parkfed.detections import Detections, Floats
from parkfed.frames import Pixels
from parkfed.slots import Slots


def slot_regions(slots: Slots, frame_wh: tuple[int, int]) -> Detections:
    """The rectangle around each slot, with the slot's number as its class."""
    xyxy = [[*outline.min(axis=0), *outline.max(axis=0)] for outline in slots.outlines.values()]
    regions = Detections.of(xyxy, class_ids=range(len(xyxy)))
    return regions.scaled(*np.divide(1, slots.size_wh or frame_wh))


def crop(pixels: Pixels, xyxy: Floats) -> Pixels:
    """At least one pixel, even of a rectangle outside the frame."""
    last_xy = (pixels.shape[1] - 1, pixels.shape[0] - 1)
    left, top, right, bottom = (xyxy.clip(0, 1) * (last_xy * 2)).astype(int)
    return pixels[top : bottom + 1, left : right + 1]
