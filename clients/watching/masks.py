"""Privacy masks as an operator meets them: on the command line, in a fault, and in a picture."""

import re
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from parkfed.clients.sources.masks import checked_masks, mask_region
from parkfed.clients.watching.observation import Observation
from parkfed.config.masks import Corners
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of

_PICTURE_SIZE = 1280
_GRID, _OUTLINE = (255, 255, 0), (255, 0, 0)


def parse_masks(texts: Sequence[str]) -> list[Corners]:
    """Each is like "0,0 0.3,0 0.3,0.2", or has brackets as in a fleet file."""
    polygons = []
    for text in texts:
        try:
            numbers = np.array(re.findall(r"[^\s,\[\]]+", text), float).reshape(-1, 2)
        except ValueError as error:
            raise ParkfedError(
                f"--mask {text} is not a list of corners. Write it like '0,0 0.3,0 0.3,0.2'."
            ) from error
        polygons.append(numbers.tolist())
    return checked_masks(polygons)


def with_doubt(observation: Observation, doubt: str | None) -> Observation:
    """Its fault also says why no picture is kept."""
    return replace(observation, fault=" ".join(filter(None, (observation.fault, doubt))) or None)


def picture_to_draw_on(pixels: Pixels, outlined: Sequence[Corners]) -> Pixels:
    """With a grid of tenths, from which corners can be read off."""
    width, height = size_wh = fit_within(size_wh_of(pixels), _PICTURE_SIZE)
    picture = resize(pixels, size_wh)
    for tenth in range(1, 10):
        x, y = width * tenth // 10, height * tenth // 10
        cv2.line(picture, (x, 0), (x, height), _GRID)
        cv2.line(picture, (0, y), (width, y), _GRID)
        for place in ((x + 4, 18), (4, y - 4)):
            for colour, thickness in (((0, 0, 0), 4), (_GRID, 1)):
                cv2.putText(
                    picture, f"0.{tenth}", place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, thickness
                )
    region = mask_region(outlined, size_wh).view(np.uint8)
    outlines, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, _OUTLINE, 3)
    return picture
