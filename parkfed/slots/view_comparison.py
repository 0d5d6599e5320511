"""Where a frame no longer shows the pattern that its camera usually sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from parkfed.detections import Floats
from parkfed.media.landmarks import Homography
from parkfed.slots.frame_cells import FrameCells
from parkfed.slots.texture import (
    HALF,
    LARGE,
    MEDIUM,
    SMALL,
    TINY,
    Cells,
    cell_means,
    cells_under,
    grown,
    in_squares,
    square_maxima,
    square_means,
)
from parkfed.slots.view_reference import ViewReference

# Correlations with the usual pattern. Unrelated ones give about 0, and a clear day about 0.5.
_STRANGE = {LARGE: 0.04, HALF: 0.05}
_STRANGE_ALL_OVER = 0.06
_UNPROVEN = 0.08
DOUBTFUL = 0.1
_RESEMBLING = 0.2
_FAMILIAR = 0.4

# Mean squares of the usual pattern.
_MIN_PATTERN = 0.01  # nothing is expected of ground that has less
_BLANK_PATTERN = 0.001

_MIN_COMPARED = 0.75  # of a square
_MOST_CARS = 0.3  # of a square that counts as hidden
_DUSK_LEVEL = 55
_CLEAR_SHARE = 0.25  # of the cells, which are familiar
_REACH = 3  # cells
_USUAL_DETAIL_MARGIN, _NOISE_DETAIL = 1.5, 0.005
_SLOT_WEIGHT = 0.2  # of a cell in a slot, where 1 is that of the ground between them
_MAX_SHIFT = 0.1  # of the frame's side


@dataclass(frozen=True, eq=False)
class ViewComparison:
    """`has_turned` is set if the usual view was found, but far from its place."""

    frame: FrameCells
    reference: ViewReference
    has_turned: bool = False
    left_out: Cells | np.bool_ = np.False_
    """Cells that are known to be spoiled, and would make those beside them seem strange."""
    motion: Homography | None = None
    """From the usual view to this frame, if it has moved."""

    @classmethod
    def aligned(cls, frame: FrameCells, reference: ViewReference) -> Self:
        """Finding a motion costs more than all the rest, so a view that fits is spared it."""
        still, texture, finder = cls(frame, reference), frame.texture, reference.motion_finder
        if not (finder.has_shifted(texture.pattern) or still.strange.any()):
            return still
        if (motion := finder.find(texture.pattern)) is None:
            return still
        moved = reference.moved_by(motion)
        if moved.likeness(texture) < max(reference.likeness(texture), DOUBTFUL):
            return still
        x, y, depth = motion @ (*np.divide(reference.small_wh, 2), 1)
        shift_xy = np.divide((x / depth, y / depth), reference.small_wh) - 0.5
        to_pixels = np.diag([*reference.small_wh, 1])
        in_shares = np.asarray(np.linalg.inv(to_pixels) @ motion @ to_pixels, np.float32)
        return cls(frame, moved, has_turned=np.abs(shift_xy).max() > _MAX_SHIFT, motion=in_shares)

    def correlations(self, side: int) -> Floats:
        """For each square. Where nothing is expected it is NaN, which passes no test."""
        both, seen, usual = (square_means(each, side) for each in self._weighted_products)
        is_telling = (usual > _MIN_PATTERN) & (square_means(self._compared, side) > _MIN_COMPARED)
        return np.where(is_telling, both / np.sqrt(seen * usual + 1e-6), np.nan)

    @cached_property
    def is_all_strange(self) -> bool:
        both, seen, usual = (each.mean() for each in self._weighted_products)
        is_telling = usual > _MIN_PATTERN and self._compared.mean() > _MIN_COMPARED
        return bool(is_telling and both < _STRANGE_ALL_OVER * np.sqrt(seen * usual))

    @cached_property
    def strange(self) -> Cells:
        """Where the usual pattern is surely gone, and the doubtful cells that adjoin."""
        if self.is_all_strange:
            return np.ones_like(self.frame.masked)
        is_familiar = self._likeness_around > _FAMILIAR
        # At dusk the ground's faint pattern drowns in noise, unless much of it is plainly there.
        is_clear = (
            self.frame.texture.median_level > _DUSK_LEVEL or is_familiar.mean() > _CLEAR_SHARE
        )
        familiar, cars = (each.astype(np.float32) for each in (is_familiar, self.frame.under_cars))
        gone = np.zeros_like(is_familiar)
        for side in (LARGE, HALF) if is_clear else (HALF,):
            is_strange = self.correlations(side) < _STRANGE[side]
            is_seen = (square_maxima(familiar, side) > 0) | (square_means(cars, side) > _MOST_CARS)
            gone |= cells_under(is_strange & ~is_seen, side)
        doubtful = cells_under(self.correlations(MEDIUM) < DOUBTFUL, MEDIUM)
        # The squares overshoot a cover's edge, and fall short of its corners.
        near = gone | (doubtful & grown(gone, _REACH))
        return in_squares(
            near & (self._likeness_around < _RESEMBLING) & ~self.frame.under_cars, SMALL
        )

    @cached_property
    def unproven(self) -> Cells:
        """The cells with no sign of being seen, which is no fault in a sound picture."""
        is_expected = self._products[2] > _MIN_PATTERN
        return np.asarray(
            is_expected & (self._likeness_around < _UNPROVEN) & ~self.frame.under_cars
        )

    @property
    def is_always_blank(self) -> Cells:
        """The cells in which neither a stain nor a car has ever shown."""
        return self._products[2] < _BLANK_PATTERN

    @cached_property
    def ground_detail(self) -> Floats:
        return self.reference.detail * self.frame.ground

    @cached_property
    def _likeness_around(self) -> Floats:
        """The correlation of each cell together with its neighbours."""
        both, seen, usual = (cv2.blur(each, (TINY, TINY)) for each in self._products)
        return np.asarray(both / np.sqrt(seen * usual + 1e-4), np.float32)

    @cached_property
    def _products(self) -> list[Floats]:
        seen, usual = self.frame.texture.pattern, self.reference.pattern
        return [cell_means(each) for each in (seen * usual, seen * seen, usual * usual)]

    @cached_property
    def _compared(self) -> Floats:
        return (~(self.frame.dark | self.frame.masked | self.left_out)).astype(np.float32)

    @cached_property
    def _weighted_products(self) -> list[Floats]:
        weights = np.where(self.frame.ground, 1, _SLOT_WEIGHT) * self._compared
        # A new car, or a shadow's edge, drowns the pattern without hiding what lies around it.
        most_detail = _USUAL_DETAIL_MARGIN * self.reference.detail + _NOISE_DETAIL
        weights *= most_detail / np.maximum(self.frame.texture.detail, most_detail)
        return [(each * weights).astype(np.float32) for each in self._products]
