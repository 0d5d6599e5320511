"""Which slots cannot be seen in a frame, and what is wrong with its picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from parkfed.detections import Floats
from parkfed.media.frames import Pixels, resize
from parkfed.picture_states import PictureState

_COARSE_WH = (160, 120)
_CAPTION_SHARE = 0.05  # of the picture: a clock, or the words "no signal"
_MIN_CONTRAST = 4  # grey levels
_MIN_LEVEL = 6
_MAX_MASKED_SHARE = 0.4


@dataclass(frozen=True)
class Visibility:
    picture_state: PictureState
    hidden: list[bool]
    """For each outline, whether its ground cannot be seen."""
    is_usable: bool = True
    """Whether enough of the picture is seen to count vehicles in it."""


def check_visibility(pixels: Pixels, outlines: Sequence[Floats] = ()) -> Visibility:
    """Each outline is (corners, 2), in shares of the frame's width and height."""
    grey = np.asarray(cv2.cvtColor(resize(pixels, _COARSE_WH), cv2.COLOR_RGB2GRAY), np.uint8)
    if _is_blank(grey):
        return Visibility("black", [True] * len(outlines), is_usable=False)
    return Visibility("ok", [_is_hidden(grey, outline) for outline in outlines])


def _is_blank(grey: Pixels) -> bool:
    # Privacy masks and borders are black, and would lend a grey picture their contrast.
    lit = cv2.blur(grey, (3, 3))[cv2.erode(grey, np.ones((7, 7))) > 0]
    if lit.size < _CAPTION_SHARE * grey.size:
        return True
    low, high = np.quantile(lit, [_CAPTION_SHARE, 1 - _CAPTION_SHARE])
    return bool(high - low < _MIN_CONTRAST)


def _is_hidden(grey: Pixels, outline: Floats) -> bool:
    if np.abs(outline.mean(axis=0) - 0.5).max() > 0.5:
        return True
    corners = (outline.clip(0, 1) * np.subtract(_COARSE_WH, 1)).astype(int)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    patch = grey[top : bottom + 1, left : right + 1]
    return bool(patch.mean() < _MIN_LEVEL or (patch == 0).mean() > _MAX_MASKED_SHARE)
