"""Privacy masks: the parts of a view that nobody may see."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import cv2
import numpy as np
from pydantic import TypeAdapter, ValidationError

from parkfed.config.masks import Corners, Mask
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels
from parkfed.media.landmarks import STILL, Homography
from parkfed.media.view_tracker import Region, warped

Polygon = Sequence[tuple[float, float]]
"""Corners as (x, y), in shares of the frame's width and height."""

_MASK: TypeAdapter[Corners] = TypeAdapter(Mask)
_Side = tuple[tuple[float, float], tuple[float, float]]


def checked_masks(polygons: Sequence[Polygon]) -> list[Corners]:
    masks = []
    for number, polygon in enumerate(polygons, start=1):
        try:
            masks.append(_MASK.validate_python(polygon))
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, This mask ")
            raise ParkfedError(f"Mask {number} {reason}.") from error
    return masks


def mask_region(
    masks: Sequence[Corners], size_wh: tuple[int, int], aim: Homography = STILL, margin: float = 0
) -> Region:
    """What they cover after the camera has turned by `aim`. `margin` is a share of the frame."""
    drawn = np.zeros(size_wh[::-1], np.uint8)
    for mask in masks:  # one at a time: drawn together, their overlaps would be left clear
        corners = np.rint(np.multiply(mask, size_wh)).astype(np.int32)
        cv2.fillPoly(drawn, [cv2.convexHull(corners) if crosses_itself(mask) else corners], (1,))
    width, height = 2 * np.ceil(np.multiply(size_wh, margin)).astype(int) + 1
    moved = warped(drawn > 0, aim).astype(np.uint8)
    return np.asarray(cv2.dilate(moved, np.ones((height, width), np.uint8)) > 0)


def crosses_itself(mask: Corners) -> bool:
    """As corners in reading order do. Such a mask covers all that its corners surround."""

    def straddles(side: _Side, other: _Side) -> bool:
        (ax, ay), (bx, by) = side
        first, second = ((bx - ax) * (y - ay) - (by - ay) * (x - ax) for x, y in other)
        return first * second < 0

    sides = pairwise([*mask, mask[0]])
    return any(straddles(a, b) and straddles(b, a) for a, b in combinations(sides, 2))


def black_out(pixels: Pixels, region: Region) -> Pixels:
    return np.asarray(cv2.copyTo(pixels, (~region).view(np.uint8)), np.uint8)
