"""Parking slots, and which of them a frame's boxes take."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError

_ASPECT_TOLERANCE = 0.02
_BOX_EDGE = 0.5  # a box's edge, in box sizes from its centre


@dataclass(frozen=True, eq=False)
class Slots:
    """A camera's slots.

    Attributes:
        outlines: each slot's (corners, 2) polygon, by its name.
        size_wh: the size of the frame that they were drawn on, or None if it is any frame's own.
    """

    outlines: Mapping[str, Floats]
    size_wh: tuple[int, int] | None

    def centres_xy(self, frame_wh: tuple[int, int]) -> Floats:
        """(slots, 2) in the pixels of a frame of that size."""
        if self.size_wh is None:
            return self._centres_xy
        scale = np.divide(frame_wh, self.size_wh, dtype=np.float32)
        if abs(scale[0] / scale[1] - 1) > _ASPECT_TOLERANCE:
            raise ParkfedError(
                f"The slots were drawn on a {self.size_wh[0]}x{self.size_wh[1]} frame, and this "
                f"one is {frame_wh[0]}x{frame_wh[1]}: another aspect ratio. Draw them again."
            )
        return np.asarray(self._centres_xy * scale, np.float32)

    def occupancy(self, boxes: Detections, frame_wh: tuple[int, int]) -> dict[str, bool]:
        """Whether each slot is taken. A box takes one slot, among those whose centre it holds."""
        offsets = np.abs(boxes.centres_xy[:, None] - self.centres_xy(frame_wh))
        distances = (offsets / boxes.sizes_wh[:, None].clip(1e-6)).max(axis=-1)
        # The cap keeps a box from giving up its own slot to help one that is out of reach.
        rows, columns = linear_sum_assignment(distances.clip(max=_BOX_EDGE))
        taken = set(columns[distances[rows, columns] < _BOX_EDGE])
        return {name: index in taken for index, name in enumerate(self.outlines)}

    @cached_property
    def _centres_xy(self) -> Floats:
        centres = [outline.mean(axis=0) for outline in self.outlines.values()]
        return np.array(centres, np.float32).reshape(-1, 2)
