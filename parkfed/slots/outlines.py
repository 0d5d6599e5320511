"""A camera's slots, and which of them a frame's boxes take."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.anamorphic import has_same_shape, is_squeezed_size
from parkfed.media.landmarks import Homography, moved
from parkfed.slots.matching import Layout, match_boxes_to_slots

_LARGEST_SHARE = 1.5  # an outline may hang over the edge, but no car park fits in one pixel
_SLIGHT_SHIFT = 1 / 6  # of a slot. Cars park further off their places than that
STATE_THE_SIZE = (
    'State the size of the frame that it was drawn on: "size_wh": [w, h] in JSON, with [100, 100] '
    "for per cent, or the columns FrameW and FrameH in a CSV."
)


class UncertainScaleError(ParkfedError):
    """A slot file does not say what its coordinates are measured on, and it cannot be told."""


@dataclass(frozen=True, eq=False)
class Slots:
    """A camera's slots.

    Attributes:
        outlines: each slot's (corners, 2) polygon, by its name.
        size_wh: the size of the frame that they were drawn on, or None if that is not known. They
            are then in shares of the frame, or else in its own pixels.
        cars: the xyxy box in which a slot's cars usually stand, where that has been learned. It is
            in shares of the box around the outline, so that it moves and scales with it.
        size_is_assumed: the file's format implies `size_wh`, and its author may not have meant it.
        file: where they were read, for messages.
    """

    outlines: Mapping[str, Floats]
    size_wh: tuple[int, int] | None
    cars: Mapping[str, Floats] = field(default_factory=dict)
    size_is_assumed: bool = False
    file: Path | None = None

    @cached_property
    def extent_xy(self) -> Floats:
        """The largest coordinates, as they are written."""
        return np.asarray(self._bounds.xyxy[:, 2:].max(axis=0, initial=0), np.float32)

    @property
    def in_shares(self) -> bool:
        """Whether the coordinates run from 0 to 1."""
        return bool(0 < self.extent_xy.max() <= _LARGEST_SHARE)

    def outlines_in(self, frame_wh: tuple[int, int]) -> dict[str, Floats]:
        """In the pixels of a frame of that size."""
        scale = self._scale_to(frame_wh)
        return {name: outline * scale for name, outline in self.outlines.items()}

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

    def same_as(self, other: Self) -> set[str]:
        """The slots that have the same name and outline in `other`."""
        return {n for n, each in other.outlines.items() if _is_same(self.outlines.get(n), each)}

    def with_cars_of(self, other: Self) -> Self:
        """With what `other` has learned of the slots that have the same name and outline."""
        same = self.same_as(other)
        learned = {name: box for name, box in other.cars.items() if name in same}
        return replace(self, cars={**learned, **self.cars})

    def moved_by(
        self, motion: Homography, names: Collection[str], frame_wh: tuple[int, int]
    ) -> Self:
        """With those of `names` moved that it moves more than slightly. Itself if there is none."""
        outlines, size_wh = self.outlines_in(frame_wh), np.array(frame_wh, np.float32)
        shifted = {}
        for name in outlines.keys() & names:
            before = outlines[name]
            after = moved(before / size_wh, motion) * size_wh
            if (np.abs((after - before).mean(axis=0)) > _SLIGHT_SHIFT * np.ptp(before, 0)).any():
                shifted[name] = after
        return replace(self, outlines=outlines | shifted, size_wh=frame_wh) if shifted else self

    def sized_for(self, frame_wh: tuple[int, int]) -> Self:
        """With that size if they name none, so that they scale from there. Refuses a misfit."""
        outlines = self.outlines_in(frame_wh)
        if self.size_wh and not self.in_shares:
            return self
        return replace(self, outlines=outlines, size_wh=frame_wh)

    def stretched_to(self, frame_wh: tuple[int, int]) -> Self:
        """For a frame of another shape that is known to show the same view."""
        if not self.size_wh or self.in_shares:
            return self.sized_for(frame_wh)
        scale = np.divide(frame_wh, self.size_wh, dtype=np.float32)
        outlines = {name: outline * scale for name, outline in self.outlines.items()}
        return replace(self, outlines=outlines, size_wh=frame_wh)

    def occupancy(self, boxes: Detections, frame_wh: tuple[int, int]) -> dict[str, bool]:
        """Whether each slot is taken, by the boxes alone. Give it the weak ones too."""
        taken = match_boxes_to_slots(boxes, self.layout(frame_wh)).log_odds > 0
        return dict(zip(self.outlines, taken.tolist(), strict=True))

    def _scale_to(self, frame_wh: tuple[int, int]) -> Floats:
        if not self.size_wh and (self._centres_xy > frame_wh).any():
            raise UncertainScaleError(
                f"{self.file or 'The slot file'} was drawn on a larger frame than this "
                f"{frame_wh[0]}x{frame_wh[1]} one, and does not say how large.\n{STATE_THE_SIZE}"
            )
        drawn_wh = self.size_wh or frame_wh
        is_squeezed = is_squeezed_size(drawn_wh) or is_squeezed_size(frame_wh)
        if not (has_same_shape(drawn_wh, frame_wh) or is_squeezed):
            raise ParkfedError(
                f"The slots were drawn on a {drawn_wh[0]}x{drawn_wh[1]} frame, and this "
                f"one is {frame_wh[0]}x{frame_wh[1]}: another aspect ratio. Draw them again."
            )
        return np.divide(frame_wh, 1 if self.in_shares else drawn_wh, dtype=np.float32)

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
    return bool(np.abs(outline - other).max() < min(0.01, 1e-3 * np.abs(other).max()))
