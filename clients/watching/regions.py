"""Rectangles in shares of a frame's width and height, which hold at any resolution."""

from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels


def in_shares(boxes: Detections, frame_wh: tuple[int, int]) -> Detections:
    return boxes.scaled(1 / frame_wh[0], 1 / frame_wh[1])


def crop(pixels: Pixels, xyxy: Floats) -> Pixels:
    """At least one pixel, even of a rectangle outside the frame."""
    last_xy = (pixels.shape[1] - 1, pixels.shape[0] - 1)
    left, top, right, bottom = (xyxy.clip(0, 1) * (last_xy * 2)).astype(int)
    return pixels[top : bottom + 1, left : right + 1]
