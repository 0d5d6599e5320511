"""A frame as a grid of cells: which are dark or masked, and which hold slots, cars or ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Floats
from parkfed.slots.texture import (
    CELL,
    NIGHT_LEVEL,
    TINY,
    Cells,
    Texture,
    cell_means,
    grown,
    in_squares,
    square_means,
)

CAPTION_SHARE = 0.05
"""Of a picture: a clock, or the words "no signal"."""

# Grey levels.
_BLACK_LEVEL = 5
_LIT_AT_NIGHT = 20
_MIN_RANGE = 4

_SLOT_MARGIN = 0.15  # of a slot on each side, where its car may overhang
_MAX_HIDDEN_SHARE = 0.4  # of a slot


@dataclass(frozen=True, eq=False)
class FrameCells:
    """A frame's texture, with the boxes of its slots and sure cars in the same small pixels."""

    texture: Texture
    xyxy: Floats
    cars_xyxy: Floats

    @property
    def is_night(self) -> bool:
        return self.texture.median_level < NIGHT_LEVEL

    @cached_property
    def masked(self) -> Cells:
        """The cells that a privacy mask or a black border touches."""
        return cell_means(self._zeros) > 1 / CELL

    @cached_property
    def dark(self) -> Cells:
        if self.is_night:
            return self.texture.levels < _LIT_AT_NIGHT
        return in_squares(self.texture.levels < _BLACK_LEVEL, TINY)  # more than a black car

    @cached_property
    def ground(self) -> Cells:
        """The lit cells in which no slot's car stands."""
        return np.asarray((self._slot_sizes == 0) & ~self.dark & ~self.masked)

    @cached_property
    def under_cars(self) -> Cells:
        return _long_sides(self.cars_xyxy, self.masked.shape) > 0

    def exceeds_slots(self, side: int) -> Cells:
        """The squares that one plain van, or one smooth and empty slot, cannot fill."""
        return square_means(self._slot_sizes, side) < side

    def is_blank(self) -> bool:
        """Judged by contrast and not by brightness, since a night picture is dark too."""
        levels = self.texture.levels[self.texture.levels > 0 if self.is_night else ~self.masked]
        if levels.size < CAPTION_SHARE * self.masked.size or self.masked.all():
            return True
        levels, outliers = np.sort(levels), int(CAPTION_SHARE * levels.size)
        return bool(levels[-1 - outliers] - levels[outliers] < _MIN_RANGE)

    def slots_under(self, cells: Cells, fringe: Cells | np.bool_ = np.False_) -> NDArray[np.bool_]:
        # The cell at a cover's edge has that edge for detail, and is half hidden on average.
        shares = np.where(cells | fringe, 1, 0.5 * grown(cells)).astype(np.float32)
        return _box_means(shares, self.xyxy / np.float32(CELL)) > _MAX_HIDDEN_SHARE

    def unlit_slots(self) -> NDArray[np.bool_]:
        if self.is_night:
            return _box_means(self.texture.grey, self.xyxy) < _LIT_AT_NIGHT
        return self.slots_under(self.dark & ~self.masked)

    def masked_slots(self) -> NDArray[np.bool_]:
        return _box_means(self._zeros, self.xyxy) > _MAX_HIDDEN_SHARE

    @cached_property
    def _zeros(self) -> Floats:
        return np.asarray(self.texture.grey == 0, np.float32)

    @cached_property
    def _slot_sizes(self) -> Floats:
        sizes_wh = self.xyxy[:, 2:] - self.xyxy[:, :2]
        margins = _SLOT_MARGIN * np.hstack([-sizes_wh, sizes_wh])
        return _long_sides((self.xyxy + margins).astype(np.float32), self.masked.shape)


def _long_sides(xyxy: Floats, shape: tuple[int, ...]) -> Floats:
    """In each cell, the long side in cells of a box that lies there, or 0."""
    sides = np.zeros(shape, np.float32)
    for left, top, right, bottom in (xyxy / CELL).round().clip(0).astype(int).tolist():
        sides[top:bottom, left:right] = max(right - left, bottom - top)
    return sides


def _box_means(values: Floats, xyxy: Floats) -> Floats:
    """Parts of a pixel count by their area. What lies outside the map is left out."""
    height, width = values.shape
    shares = []
    for starts, ends, size in ((xyxy[:, 1], xyxy[:, 3], height), (xyxy[:, 0], xyxy[:, 2], width)):
        edges = np.arange(size, dtype=np.float32)
        lengths = (ends[:, None] - edges).clip(0, 1) - (starts[:, None] - edges).clip(0, 1)
        shares.append(lengths / np.maximum(lengths.sum(axis=1, keepdims=True), 1e-6))
    return np.asarray(((shares[0] @ values) * shares[1]).sum(axis=1), np.float32)
