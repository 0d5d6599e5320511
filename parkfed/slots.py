"""Parking slots, and which of them a frame's boxes take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from parkfed.config import StudentConfig
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.occupancy import taken_slots

_ASPECT_TOLERANCE = 0.02
_DEFAULTS = StudentConfig()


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
        return np.asarray(self._centres_xy * self._scale_to(frame_wh), np.float32)

    def bounds(self, frame_wh: tuple[int, int]) -> Detections:
        """The box around each slot, in the pixels of a frame of that size."""
        return self._bounds.scaled(*self._scale_to(frame_wh))

    def fitted_to(self, frame_wh: tuple[int, int]) -> Self:
        """With that size if they name none, so that they scale from there. Refuses a misfit."""
        self._scale_to(frame_wh)
        return self if self.size_wh else replace(self, size_wh=frame_wh)

    def occupancy(
        self, boxes: Detections, frame_wh: tuple[int, int], config: StudentConfig = _DEFAULTS
    ) -> dict[str, bool]:
        """Whether each slot is taken. Give it the weak boxes too."""
        taken = taken_slots(boxes, self.bounds(frame_wh), self.centres_xy(frame_wh), config)
        return {name: index in taken for index, name in enumerate(self.outlines)}

    def _scale_to(self, frame_wh: tuple[int, int]) -> Floats:
        if not self.size_wh and (self._centres_xy > frame_wh).any():
            raise ParkfedError(
                f"The slots were drawn on a larger frame than this {frame_wh[0]}x{frame_wh[1]} "
                "one, and their file does not say how large. Draw them on one of this size."
            )
        drawn_wh = self.size_wh or frame_wh
        scale = np.divide(frame_wh, drawn_wh, dtype=np.float32)
        if abs(scale[0] / scale[1] - 1) > _ASPECT_TOLERANCE:
            raise ParkfedError(
                f"The slots were drawn on a {drawn_wh[0]}x{drawn_wh[1]} frame, and this "
                f"one is {frame_wh[0]}x{frame_wh[1]}: another aspect ratio. Draw them again."
            )
        return np.asarray(scale, np.float32)

    @cached_property
    def _bounds(self) -> Detections:
        return Detections.of([[*o.min(axis=0), *o.max(axis=0)] for o in self.outlines.values()])

    @cached_property
    def _centres_xy(self) -> Floats:
        centres = [outline.mean(axis=0) for outline in self.outlines.values()]
        return np.array(centres, np.float32).reshape(-1, 2)
