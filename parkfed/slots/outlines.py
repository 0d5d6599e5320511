"""SlotMatches slots, and which of them a frame's boxes take."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from parkfed.config.recipe import StudentConfig
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.slots.matching import Layout, match_boxes_to_slots

_ASPECT_TOLERANCE = 0.02
_DEFAULTS = StudentConfig()


@dataclass(frozen=True, eq=False)
class Slots:
    """A camera's slots.

    Attributes:
        outlines: each slot's (corners, 2) polygon, by its name.
        size_wh: the size of the frame that they were drawn on, or None if it is any frame's own.
        cars: the xyxy box in which a slot's cars usually stand, where that has been learned. It is
            in shares of the box around the outline, so that it moves and scales with it.
    """

    outlines: Mapping[str, Floats]
    size_wh: tuple[int, int] | None
    cars: Mapping[str, Floats] = field(default_factory=dict)

    def centres_xy(self, frame_wh: tuple[int, int]) -> Floats:
        """(slots, 2) in the pixels of a frame of that size."""
        return np.asarray(self._centres_xy * self._scale_to(frame_wh), np.float32)

    def bounds(self, frame_wh: tuple[int, int]) -> Detections:
        """The box around each slot, in the pixels of a frame of that size."""
        return self._bounds.scaled(*self._scale_to(frame_wh))

    def layout(self, frame_wh: tuple[int, int]) -> Layout:
        bounds = self.bounds(frame_wh)
        cars_xyxy = np.tile(bounds.xyxy[:, :2], 2) + np.tile(bounds.sizes_wh, 2) * self._cars
        return Layout(bounds, self.centres_xy(frame_wh), cars_xyxy)

    def with_cars_of(self, other: Self) -> Self:
        """With what `other` has learned of the slots that have the same name and outline."""
        same = {
            name: box
            for name, box in other.cars.items()
            if _is_same(self.outlines.get(name), other.outlines[name])
        }
        return replace(self, cars={**same, **self.cars})

    def sized_for(self, frame_wh: tuple[int, int]) -> Self:
        """With that size if they name none, so that they scale from there. Refuses a misfit."""
        self._scale_to(frame_wh)
        return self if self.size_wh else replace(self, size_wh=frame_wh)

    def occupancy(
        self, boxes: Detections, frame_wh: tuple[int, int], config: StudentConfig = _DEFAULTS
    ) -> dict[str, bool]:
        """Whether each slot is taken. Give it the weak boxes too."""
        taken = match_boxes_to_slots(boxes, self.layout(frame_wh), config).taken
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

    @cached_property
    def _cars(self) -> Floats:
        boxes = [self.cars.get(name, [np.nan] * 4) for name in self.outlines]
        return np.array(boxes, np.float32).reshape(-1, 4)


def _is_same(outline: Floats | None, other: Floats) -> bool:
    """But for the rounding in a file."""
    if outline is None or outline.shape != other.shape:
        return False
    return bool(np.abs(outline - other).max() < 0.01)
