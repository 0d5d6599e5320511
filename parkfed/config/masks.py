"""A privacy mask as a user writes it: a polygon, in shares of the upright frame's size."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator

Corners = tuple[tuple[float, float], ...]


def _check(corners: Corners) -> Corners:
    points_xy = np.reshape(corners, (-1, 2))
    if (points_xy > 2).any():
        raise ValueError(
            "This mask seems to be in pixels. Divide each x by the frame's width and each y by "
            "its height, so that they run from 0 to 1"
        )
    if not ((points_xy >= 0) & (points_xy <= 1)).all():
        raise ValueError(
            "This mask has a corner outside the frame. Give x and y as shares of its width and "
            "height, from 0 to 1"
        )
    if len(corners) < 3 or np.linalg.matrix_rank(points_xy - points_xy[0]) < 2:
        raise ValueError("This mask covers nothing. Give three or more corners around the area")
    return corners


Mask = Annotated[Corners, AfterValidator(_check)]
