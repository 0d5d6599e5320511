"""How a camera sees its car park, and the way from its frames to the upright picture and back.

Users and stores only ever see the frame's pixels, as a viewer shows it. The teachers and the
student see the upright picture.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from parkfed.config.recipe import Share, StrideMultiple
from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels

MAX_TILES = 64
DEFAULT_MIN_SCORE = 0.7


def _with_an_area(window: tuple[float, ...]) -> tuple[float, ...]:
    left, top, right, bottom = window
    if left >= right or top >= bottom:
        raise ValueError("a window is [left, top, right, bottom]")
    return window


Window = Annotated[tuple[Share, Share, Share, Share], AfterValidator(_with_an_area)]
"""Left, top, right and bottom as shares of the upright picture, so that any frame size fits."""

WHOLE_PICTURE: Window = (0, 0, 1, 1)


class CameraView(BaseModel, frozen=True, allow_inf_nan=False):
    """The default is that of a camera that has fitted nothing."""

    quarter_turns: Annotated[int, Field(ge=0, le=3)] = 0
    """Anticlockwise, from the frame to the upright picture."""
    region: Window = WHOLE_PICTURE
    """Where the slots and the cars are."""
    car_size: Annotated[float, Field(gt=0)] | None = None
    """The side of a square as large as a typical car's box, as a share of the frame's long side."""
    teacher_is_blind: bool = False
    """The oracle's detector misses most vehicles at any turn and scale, as from above."""
    tiles: Annotated[tuple[Window, ...], Field(max_length=MAX_TILES)] = ()
    """Where the oracle also looks closely, if `oracle.tiles` is `auto`."""
    min_score: Share = DEFAULT_MIN_SCORE
    """The oracle's boxes from this score up are labels."""
    image_size: StrideMultiple | None = None
    """The long side at which the student sees a frame, or None for the starting student's own."""

    def upright_wh(self, frame_wh: tuple[int, int]) -> tuple[int, int]:
        return (frame_wh[1], frame_wh[0]) if self.quarter_turns % 2 else frame_wh

    def upright_pixels(self, pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, self.quarter_turns))

    def upright_points(self, points_xy: Floats, frame_wh: tuple[int, int]) -> Floats:
        """(N, 2), such as a slot's outline."""
        return _turned_points(points_xy, frame_wh, self.quarter_turns)

    def upright_boxes(self, boxes: Detections, frame_wh: tuple[int, int]) -> Detections:
        return _turned_boxes(boxes, frame_wh, self.quarter_turns)

    def boxes_in_frame(self, upright: Detections, frame_wh: tuple[int, int]) -> Detections:
        return _turned_boxes(upright, self.upright_wh(frame_wh), -self.quarter_turns % 4)


UNFITTED = CameraView()


def _turned_points(points_xy: Floats, size_wh: tuple[int, int], quarter_turns: int) -> Floats:
    width, height = size_wh
    x, y = points_xy.T
    turned = [(x, y), (y, width - x), (width - x, height - y), (height - y, x)][quarter_turns]
    return np.column_stack(turned).astype(np.float32)


def _turned_boxes(boxes: Detections, size_wh: tuple[int, int], quarter_turns: int) -> Detections:
    if not quarter_turns:
        return boxes
    corners = _turned_points(boxes.xyxy.reshape(-1, 2), size_wh, quarter_turns).reshape(-1, 2, 2)
    return replace(boxes, xyxy=np.hstack([corners.min(axis=1), corners.max(axis=1)]))
