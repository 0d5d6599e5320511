"""Which slots cannot be seen in a frame, and what is wrong with its picture.

A car changes one slot, but whatever spoils a picture takes the ground between the slots too. So
each test marks whole squares of cells, and the weaker its evidence, the larger the square.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.picture_states import PictureState
from parkfed.slots.texture import (
    CELL,
    NIGHT_LEVEL,
    Cells,
    Texture,
    cell_means,
    cells_under,
    grown,
    in_squares,
    small_size_wh,
    square_maxima,
    square_means,
)
from parkfed.slots.view_reference import ViewReference

# The sides of the squares, in cells. A frame's short side has 24.
_TINY, _SMALL, _MEDIUM, _LARGE, _HALF = 3, 4, 6, 8, 12

# Grey levels.
_BLACK_LEVEL = 5
_LIT_AT_NIGHT = 20
_DUSK_LEVEL = 55
_GLARE_LEVEL = 235
_MIN_RANGE = 4

# The most detail in a square that counts as none. Empty tarmac on a hazy morning has more.
_FLAT = {_MEDIUM: 0.0035, _LARGE: 0.006}
_FLAT_IF_UNFAMILIAR = 0.004
_HAZY, _HAZY_ALL_OVER = 0.016, 0.019
_SHARE_OF_USUAL_DETAIL = 0.4
_MIN_SHARPNESS = 0.62  # grain to detail. A student starts to lose cars at about 0.55
_MIN_DETAIL_TO_SHADING = 0.36  # for a blur so heavy that the grain is all noise
_MIN_SHADING = 0.003  # under which nothing is left to be blurred
_MIN_STEP_RATIO = 0.32  # over one pixel and over four, for a blur in one direction
_SMEARED = 0.1  # contrast down the frame, as a share of that across it

# Correlations with the usual pattern. Unrelated ones give about 0, and a clear day about 0.5.
_STRANGE = {_LARGE: 0.04, _HALF: 0.05}
_STRANGE_ALL_OVER = 0.06
_DOUBTFUL = 0.1
_RESEMBLING = 0.2
_FAMILIAR = 0.4
_MIN_PATTERN = 0.01  # a mean square; nothing is expected of ground that has less
_MIN_COMPARED = 0.75  # of a square
_CLEAR_SHARE = 0.25  # of the cells, which are familiar
_REACH = 3  # cells
_USUAL_DETAIL_MARGIN, _NOISE_DETAIL = 1.5, 0.005
_SLOT_WEIGHT = 0.2  # of a cell in a slot, where 1 is that of the ground between them
_SLOT_MARGIN = 0.15  # of a slot on each side, where its car may overhang
_SURE_SCORE = 0.6  # where a student finds a car so surely, nothing is in the way
_MAX_SHIFT = 0.1  # of the frame's side

_FRINGE = 4  # cells
_GROUND_SPREAD = 30  # levels
_ALIKE = 0.5  # of the way from a cover's colour to that of the rest
_MAX_HIDDEN_SHARE = 0.4  # of a slot
_CAPTION_SHARE = 0.05  # of a picture: a clock, or the words "no signal"
_MIN_SEEN_SHARE = 0.1
_NOTABLE_SHARE = 0.4

_MANY_COLOURED: set[PictureState] = {"blurred", "damaged"}
_NONE = Detections.of()
_Troubles = list[tuple[PictureState, Cells]]


@dataclass(frozen=True)
class Visibility:
    picture_state: PictureState
    hidden: NDArray[np.bool_]
    """For each slot, whether its ground cannot be seen."""
    is_usable: bool = True
    """Whether enough of the picture is seen to count vehicles in it."""


def check_visibility(
    pixels: Pixels,
    slots: Detections = _NONE,
    reference: ViewReference | None = None,
    cars: Detections = _NONE,
) -> Visibility:
    """`slots` holds the box around each slot, and `cars` those that a student has found.

    With no reference, only what takes detail away is noticed: not a patterned cover, nor a turn.
    """
    frame_wh = size_wh_of(pixels)
    small_wh = reference.small_wh if reference else small_size_wh(frame_wh)
    scale = small_wh[0] / frame_wh[0], small_wh[1] / frame_wh[1]
    sure_cars = cars.above(_SURE_SCORE).scaled(*scale)
    view = _View(Texture.of(pixels, small_wh), slots.scaled(*scale).xyxy, sure_cars.xyxy)
    every_slot = np.ones(len(slots), bool)
    if view.is_blank():
        return Visibility("black", every_slot, is_usable=False)

    usual = _Comparison.aligned(view, reference) if reference else None
    troubles = _troubles(view, usual, pixels)
    # A gap that is smaller than a car shows nothing.
    spoiled = ~in_squares(~np.any([cells for _, cells in troubles], axis=0), _TINY) & ~view.masked
    covers = np.any([cells for state, cells in troubles if state not in _MANY_COLOURED], axis=0)
    fringe = _fringe(covers & spoiled, ~spoiled, pixels) & ~view.under_cars
    is_spoiled, is_unlit = view.slots_under(spoiled, fringe), view.unlit_slots()
    hidden = is_spoiled | is_unlit | view.masked_slots()
    seen_share = np.mean(~(spoiled | view.dark)[~view.masked])
    has_lit_slot = view.is_night and not hidden.all()
    is_usable = bool(seen_share >= _MIN_SEEN_SHARE or has_lit_slot)

    if view.is_night and (not is_usable or 2 * is_unlit.sum() > len(slots)):
        state: PictureState = "dark" if is_usable else "black"
    elif usual and usual.has_turned:
        return Visibility("moved", every_slot, is_usable)
    elif is_spoiled.any() or not is_usable or (usual and spoiled.mean() > _NOTABLE_SHARE):
        state = _largest(troubles)
    else:  # with no reference, a flat part that holds no slot may well be the sky
        state = "ok"
    return Visibility(state, hidden if is_usable else every_slot, is_usable)


@dataclass(frozen=True, eq=False)
class _View:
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
        return in_squares(self.texture.levels < _BLACK_LEVEL, _TINY)  # more than a black car

    @cached_property
    def ground(self) -> Cells:
        """The lit cells in which no slot's car stands."""
        return (self._slot_sizes == 0) & ~self.dark & ~self.masked

    @cached_property
    def under_cars(self) -> Cells:
        return _long_sides(self.cars_xyxy, self.masked.shape) > 0

    def exceeds_slots(self, side: int) -> Cells:
        """The squares that one plain van, or one smooth and empty slot, cannot fill."""
        return square_means(self._slot_sizes, side) < side

    def is_blank(self) -> bool:
        """Judged by contrast and not by brightness, since a night picture is dark too."""
        levels = self.texture.levels[self.texture.levels > 0 if self.is_night else ~self.masked]
        if levels.size < _CAPTION_SHARE * self.masked.size or self.masked.all():
            return True
        levels, outliers = np.sort(levels), int(_CAPTION_SHARE * levels.size)
        return bool(levels[-1 - outliers] - levels[outliers] < _MIN_RANGE)

    def slots_under(self, cells: Cells, fringe: Cells | np.bool_ = np.False_) -> NDArray[np.bool_]:
        # The cell at a cover's edge has that edge for detail, and is half hidden on average.
        shares = np.mean([cells | fringe, grown(cells) | fringe], axis=0, dtype=np.float32)
        return _box_means(shares, self.xyxy / CELL) > _MAX_HIDDEN_SHARE

    def unlit_slots(self) -> NDArray[np.bool_]:
        if self.is_night:
            return _box_means(self.texture.grey, self.xyxy) < _LIT_AT_NIGHT
        return self.slots_under(self.dark & ~self.masked)

    def masked_slots(self) -> NDArray[np.bool_]:
        return _box_means(self._zeros, self.xyxy) > _MAX_HIDDEN_SHARE

    @cached_property
    def _zeros(self) -> Floats:
        return (self.texture.grey == 0).astype(np.float32)

    @cached_property
    def _slot_sizes(self) -> Floats:
        sizes_wh = self.xyxy[:, 2:] - self.xyxy[:, :2]
        margins = _SLOT_MARGIN * np.hstack([-sizes_wh, sizes_wh])
        return _long_sides(self.xyxy + margins, self.masked.shape)


@dataclass(frozen=True, eq=False)
class _Comparison:
    """A view beside the usual one."""

    view: _View
    reference: ViewReference
    has_turned: bool = False
    left_out: Cells | np.bool_ = np.False_
    """Cells that are known to be spoiled, and would make those beside them seem strange."""

    @staticmethod
    def aligned(view: _View, reference: ViewReference) -> "_Comparison":
        """Finding a motion costs more than all the rest, so a view that fits is spared it."""
        still, texture, finder = _Comparison(view, reference), view.texture, reference.motion_finder
        if not (finder.has_shifted(texture.pattern) or still.strange.any()):
            return still
        if (motion := finder.find(texture.pattern)) is None:
            return still
        moved = reference.moved_by(motion)
        if moved.likeness(texture) < max(reference.likeness(texture), _DOUBTFUL):
            return still
        x, y, depth = motion @ (*np.divide(reference.small_wh, 2), 1)
        shift_xy = np.divide((x / depth, y / depth), reference.small_wh) - 0.5
        return _Comparison(view, moved, has_turned=np.abs(shift_xy).max() > _MAX_SHIFT)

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
            return np.ones_like(self.view.masked)
        is_familiar = self._likeness_around > _FAMILIAR
        # At dusk the ground's faint pattern drowns in noise, unless much of it is plainly there.
        is_clear = self.view.texture.median_level > _DUSK_LEVEL or is_familiar.mean() > _CLEAR_SHARE
        has_sign = (is_familiar | self.view.under_cars).astype(np.float32)
        gone = np.zeros_like(is_familiar)
        for side in (_LARGE, _HALF) if is_clear else (_HALF,):
            is_strange = self.correlations(side) < _STRANGE[side]
            gone |= cells_under(is_strange & (square_maxima(has_sign, side) == 0), side)
        doubtful = cells_under(self.correlations(_MEDIUM) < _DOUBTFUL, _MEDIUM)
        # The squares overshoot a cover's edge, and fall short of its corners.
        near = gone | (doubtful & grown(gone, _REACH))
        return in_squares(
            near & (self._likeness_around < _RESEMBLING) & ~self.view.under_cars, _SMALL
        )

    @cached_property
    def ground_detail(self) -> Floats:
        return self.reference.detail * self.view.ground

    @cached_property
    def _likeness_around(self) -> Floats:
        """The correlation of each cell together with its neighbours."""
        both, seen, usual = (cv2.blur(each, (_TINY, _TINY)) for each in self._products)
        return np.asarray(both / np.sqrt(seen * usual + 1e-4), np.float32)

    @cached_property
    def _products(self) -> list[Floats]:
        seen, usual = self.view.texture.pattern, self.reference.pattern
        return [cell_means(each) for each in (seen * usual, seen * seen, usual * usual)]

    @cached_property
    def _compared(self) -> Floats:
        return (~(self.view.dark | self.view.masked | self.left_out)).astype(np.float32)

    @cached_property
    def _weighted_products(self) -> list[Floats]:
        weights = np.where(self.view.ground, 1, _SLOT_WEIGHT) * self._compared
        # A new car, or a shadow's edge, drowns the pattern without hiding what lies around it.
        most_detail = _USUAL_DETAIL_MARGIN * self.reference.detail + _NOISE_DETAIL
        weights *= most_detail / np.maximum(self.view.texture.detail, most_detail)
        return [(each * weights).astype(np.float32) for each in self._products]


def _troubles(view: _View, usual: _Comparison | None, pixels: Pixels) -> _Troubles:
    """Where several mark a cell, the first names it best."""
    flat = _flat(view, usual)
    troubles: _Troubles = [
        ("damaged", _smeared(view) | (flat & _is_decoder_green(pixels, flat.shape))),
        ("glare", flat & (view.texture.levels > _GLARE_LEVEL)),
        ("blurred", _blurred(view, usual)),
        ("covered", flat | (view.dark & ~view.masked & (not view.is_night))),
        ("hazy", _hazy(view, usual)),
    ]
    if usual:
        explained = np.any([cells for _, cells in troubles], axis=0)
        rest = replace(usual, left_out=grown(explained))
        troubles.append(("moved" if rest.is_all_strange else "covered", rest.strange))
    return troubles


def _fringe(cover: Cells, clear: Cells, pixels: Pixels) -> Cells:
    """The cells that adjoin a cover and have its colour. Squares miss its tips and ragged edge."""
    if not (cover.any() and clear.any()):
        return np.zeros_like(cover)
    colours, window = _cell_colours(pixels, cover.shape), (2 * _FRINGE + 1, 2 * _FRINGE + 1)
    weights = np.dstack([cover] * 3).astype(np.float32)
    nearby = cv2.blur(colours * weights, window) / np.maximum(cv2.blur(weights, window), 1e-6)
    # A cover in the colour of the ground gets no fringe.
    distinctness = np.linalg.norm(nearby - np.median(colours[clear], axis=0), axis=2)
    is_alike = np.linalg.norm(colours - nearby, axis=2) < _ALIKE * (distinctness - _GROUND_SPREAD)
    for _ in range(_FRINGE):
        cover = cover | (grown(cover) & is_alike)
    return cover & clear


def _cell_colours(pixels: Pixels, shape: tuple[int, ...]) -> Floats:
    samples = cv2.resize(pixels, (shape[1] * CELL, shape[0] * CELL))
    return cell_means(samples.astype(np.float32))


def _largest(troubles: _Troubles) -> PictureState:
    marks = np.array([cells for _, cells in troubles])
    firsts = marks.argmax(axis=0)[marks.any(axis=0)]
    return troubles[np.bincount(firsts, minlength=1).argmax()][0]


def _lacks_detail(view: _View, usual: _Comparison | None, side: int, least: float) -> Cells:
    """Ground that is always smooth lacks nothing."""
    detail = square_maxima(view.texture.detail, side)
    lacking = (detail < least) & view.exceeds_slots(side)
    if usual:
        lacking &= detail < _SHARE_OF_USUAL_DETAIL * square_maxima(usual.ground_detail, side)
    return cells_under(lacking, side)


def _flat(view: _View, usual: _Comparison | None) -> Cells:
    flat = np.any([_lacks_detail(view, usual, *each) for each in _FLAT.items()], axis=0)
    if usual:
        is_flat = square_maxima(view.texture.detail, _SMALL) < _FLAT_IF_UNFAMILIAR
        is_unfamiliar = usual.correlations(_SMALL) < _DOUBTFUL
        flat |= cells_under(is_flat & is_unfamiliar & view.exceeds_slots(_SMALL), _SMALL)
    return np.asarray(flat)


def _hazy(view: _View, usual: _Comparison | None) -> Cells:
    least = _HAZY_ALL_OVER
    if usual and view.ground.any():
        usual_detail = _near_top(usual.ground_detail[view.ground])
        least = min(least, _SHARE_OF_USUAL_DETAIL * usual_detail)
    if not view.is_night and _near_top(view.texture.detail[~view.masked]) < least:
        return np.ones_like(view.masked)
    return _lacks_detail(view, usual, _HALF, _HAZY)


def _blurred(view: _View, usual: _Comparison | None) -> Cells:
    """A camera that is always soft is not out of focus."""
    texture, softness = view.texture, min(usual.reference.sharpness, 1) if usual else 1

    def where_under(finer: Floats, ratio: float, coarser: Floats, side: int) -> Cells:
        least = square_means((softness * ratio * coarser) ** 2, side)
        has_shapes = square_maxima(texture.shading, side) > _MIN_SHADING
        return cells_under((square_means(finer**2, side) < least) & has_shapes, side)

    (across, down), (far_across, far_down) = texture.steps(1), texture.steps(4)
    return (
        where_under(texture.grain, _MIN_SHARPNESS, texture.detail, _LARGE)
        | where_under(texture.detail, _MIN_DETAIL_TO_SHADING, texture.shading, _LARGE)
        | where_under(across, _MIN_STEP_RATIO, far_across, _HALF)
        | where_under(down, _MIN_STEP_RATIO, far_down, _HALF)
    )


def _smeared(view: _View) -> Cells:
    """A decoder fills the rows that it lost with the last one that it had."""
    steps, smeared = view.texture.steps(1), np.zeros_like(view.masked)
    for side in (_SMALL, _LARGE):
        across, down = (square_maxima(each, side) for each in steps)
        smeared |= cells_under((down < _SMEARED * across) & view.exceeds_slots(side), side)
    return smeared


def _is_decoder_green(pixels: Pixels, shape: tuple[int, ...]) -> Cells:
    """A decoder's empty buffer shows as pure green."""
    red, green, blue = cv2.split(cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_NEAREST))
    return np.asarray(np.maximum(red, blue) < green // 8)


def _near_top(values: Floats) -> float:
    """The most, but for a caption or a lamp."""
    return float(np.sort(values)[-1 - int(2 * _CAPTION_SHARE * values.size)])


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
