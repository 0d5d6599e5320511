"""Which slots cannot be seen in a frame, and what is wrong with its picture.

A car changes one slot, but whatever spoils a picture takes the ground between the slots too. So
each test marks whole squares of cells, and the weaker its evidence, the larger the square.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.media.landmarks import Homography
from parkfed.picture_states import PictureState
from parkfed.slots.frame_cells import CAPTION_SHARE, FrameCells
from parkfed.slots.texture import (
    CELL,
    HALF,
    LARGE,
    MEDIUM,
    SMALL,
    TINY,
    Cells,
    Texture,
    cell_means,
    cells_under,
    grown,
    in_squares,
    small_size_wh,
    spread,
    square_maxima,
    square_means,
)
from parkfed.slots.view_comparison import DOUBTFUL, ViewComparison
from parkfed.slots.view_reference import ViewReference

_GLARE_LEVEL = 235

# The most detail in a square that counts as none. Empty tarmac on a hazy morning has more.
_FLAT = {MEDIUM: 0.0035, LARGE: 0.006}
_FLAT_IF_UNFAMILIAR = 0.004
_SOLID = 0.001
_HAZY, _HAZY_ALL_OVER = 0.016, 0.019
_SHARE_OF_USUAL_DETAIL = 0.4
_MIN_SHARPNESS = 0.62  # grain to detail. A student starts to lose cars at about 0.55
_MIN_DETAIL_TO_SHADING = 0.36  # for a blur so heavy that the grain is all noise
_MIN_SHADING = 0.003  # under which nothing is left to be blurred
_MIN_STEP_RATIO = 0.32  # over one pixel and over four, for a blur in one direction
_SMEARED = 0.1  # contrast down the frame, as a share of that across it

_SURE_SCORE = 0.6  # where a student finds a car so surely, nothing is in the way
_FRINGE, _UNPROVEN_FRINGE = 4, 6  # cells
_GROUND_SPREAD = 30  # levels
_ALIKE = 0.5  # of the way from a cover's colour to that of the rest

# Shares of a picture.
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
    motion: Homography | None = None
    """From the usual view to this frame, if it has shifted by less than a turn."""
    spoiled: NDArray[np.bool_] | np.bool_ = np.False_
    """The slots that the picture's trouble hides, and not a mask or the night."""
    has_sure_car: NDArray[np.bool_] | np.bool_ = np.False_
    """The slots in which a car is plainly seen."""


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
    frame = FrameCells(Texture.of(pixels, small_wh), slots.scaled(*scale).xyxy, sure_cars.xyxy)
    every_slot = np.ones(len(slots), bool)
    if frame.is_blank():
        return Visibility("black", every_slot, is_usable=False)

    usual = ViewComparison.aligned(frame, reference) if reference else None
    troubles = _troubles(frame, usual, pixels)
    # A gap that is smaller than a car shows nothing.
    spoiled = ~in_squares(~np.any([cells for _, cells in troubles], axis=0), TINY) & ~frame.masked
    covers = np.any([cells for state, cells in troubles if state not in _MANY_COLOURED], axis=0)
    fringe = _fringe(covers & spoiled, ~spoiled, pixels) & ~frame.under_cars
    if usual and spoiled.any():
        fringe |= _unproven_fringe(spoiled, usual, _largest(troubles))
    is_spoiled, is_unlit = frame.slots_under(spoiled, fringe), frame.unlit_slots()
    hidden = is_spoiled | is_unlit | frame.masked_slots()
    if usual:
        hidden |= frame.slots_under(_always_solid(frame, usual))
    seen_share = np.mean(~(spoiled | frame.dark)[~frame.masked])
    has_lit_slot = frame.is_night and not hidden.all()
    is_usable = bool(seen_share >= _MIN_SEEN_SHARE or has_lit_slot)

    if frame.is_night and (not is_usable or 2 * is_unlit.sum() > len(slots)):
        state: PictureState = "dark" if is_usable else "black"
    elif usual and usual.has_turned:
        return Visibility("moved", every_slot, is_usable)
    elif is_spoiled.any() or not is_usable or (usual and spoiled.mean() > _NOTABLE_SHARE):
        state = _largest(troubles)
    else:  # with no reference, a flat part that holds no slot may well be the sky
        state = "ok"
    return Visibility(
        state,
        hidden if is_usable else every_slot,
        is_usable,
        motion=usual.motion if usual else None,
        spoiled=is_spoiled & ~frame.masked_slots(),
        has_sure_car=np.asarray(cars.above(_SURE_SCORE).holds(slots.centres_xy).any(axis=0)),
    )


def _troubles(frame: FrameCells, usual: ViewComparison | None, pixels: Pixels) -> _Troubles:
    """Where several mark a cell, the first names it best."""
    flat = _flat(frame, usual)
    troubles: _Troubles = [
        ("damaged", _smeared(frame) | (flat & _is_decoder_green(pixels, flat.shape))),
        ("glare", flat & (frame.texture.levels > _GLARE_LEVEL)),
        ("blurred", _blurred(frame, usual)),
        ("covered", flat | (frame.dark & ~frame.masked & (not frame.is_night))),
        ("hazy", _hazy(frame, usual)),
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
    return spread(cover, is_alike, _FRINGE) & clear


def _unproven_fringe(spoiled: Cells, usual: ViewComparison, state: PictureState) -> Cells:
    """Beside a spoiled part, a cell must show that it is seen."""
    unproven = usual.unproven.copy()
    if state == "damaged":  # the rows before the first lost one came whole
        unproven[: spoiled.any(axis=1).argmax()] = False
    return spread(spoiled, unproven, _UNPROVEN_FRINGE)


def _cell_colours(pixels: Pixels, shape: tuple[int, ...]) -> Floats:
    samples = cv2.resize(pixels, (shape[1] * CELL, shape[0] * CELL))
    return cell_means(samples.astype(np.float32))


def _largest(troubles: _Troubles) -> PictureState:
    marks = np.array([cells for _, cells in troubles])
    firsts = marks.argmax(axis=0)[marks.any(axis=0)]
    return troubles[np.bincount(firsts, minlength=1).argmax()][0]


def _lacks_detail(
    frame: FrameCells, usual: ViewComparison | None, side: int, least: float
) -> Cells:
    """Ground that is always smooth lacks nothing."""
    detail = square_maxima(frame.texture.detail, side)
    lacking = (detail < least) & frame.exceeds_slots(side)
    if usual:
        lacking &= detail < _SHARE_OF_USUAL_DETAIL * square_maxima(usual.ground_detail, side)
    return cells_under(lacking, side)


def _flat(frame: FrameCells, usual: ViewComparison | None) -> Cells:
    flat = np.any([_lacks_detail(frame, usual, *each) for each in _FLAT.items()], axis=0)
    if usual:
        is_flat = square_maxima(frame.texture.detail, SMALL) < _FLAT_IF_UNFAMILIAR
        is_unfamiliar = usual.correlations(SMALL) < DOUBTFUL
        flat |= cells_under(is_flat & is_unfamiliar & frame.exceeds_slots(SMALL), SMALL)
    return np.asarray(flat)


def _always_solid(frame: FrameCells, usual: ViewComparison) -> Cells:
    """A privacy mask that the camera paints itself, in any colour. It is no trouble."""
    is_solid = usual.is_always_blank & (frame.texture.detail < _SOLID)
    return in_squares(is_solid, SMALL)


def _hazy(frame: FrameCells, usual: ViewComparison | None) -> Cells:
    least = _HAZY_ALL_OVER
    if usual and frame.ground.any():
        usual_detail = _near_top(usual.ground_detail[frame.ground])
        least = min(least, _SHARE_OF_USUAL_DETAIL * usual_detail)
    if not frame.is_night and _near_top(frame.texture.detail[~frame.masked]) < least:
        return np.ones_like(frame.masked)
    return _lacks_detail(frame, usual, HALF, _HAZY)


def _blurred(frame: FrameCells, usual: ViewComparison | None) -> Cells:
    """A camera that is always soft is not out of focus."""
    texture, softness = frame.texture, min(usual.reference.sharpness, 1) if usual else 1

    def where_under(finer: Floats, ratio: float, coarser: Floats, side: int) -> Cells:
        least = square_means((softness * ratio * coarser) ** 2, side)
        has_shapes = square_maxima(texture.shading, side) > _MIN_SHADING
        return cells_under((square_means(finer**2, side) < least) & has_shapes, side)

    (across, down), (far_across, far_down) = texture.steps(1), texture.steps(4)
    return (
        where_under(texture.grain, _MIN_SHARPNESS, texture.detail, LARGE)
        | where_under(texture.detail, _MIN_DETAIL_TO_SHADING, texture.shading, LARGE)
        | where_under(across, _MIN_STEP_RATIO, far_across, HALF)
        | where_under(down, _MIN_STEP_RATIO, far_down, HALF)
    )


def _smeared(frame: FrameCells) -> Cells:
    """A decoder fills the rows that it lost with the last one that it had."""
    (across, down), smeared = frame.texture.steps(1), np.zeros_like(frame.masked)
    has_stripes = (across > 2 * down + _FLAT[MEDIUM]).astype(np.float32)
    for side in (SMALL, LARGE):
        is_even = square_maxima(down, side) < _SMEARED * square_maxima(across, side)
        is_striped = square_means(has_stripes, side) > 0.5  # more than a pole, or a mask's edge
        smeared |= cells_under(is_even & is_striped & frame.exceeds_slots(side), side)
    return smeared


def _is_decoder_green(pixels: Pixels, shape: tuple[int, ...]) -> Cells:
    """A decoder's empty buffer shows as pure green."""
    red, green, blue = cv2.split(cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_NEAREST))
    return np.asarray(np.maximum(red, blue) < green // 8)


def _near_top(values: Floats) -> float:
    """The most, but for a caption or a lamp."""
    return float(np.sort(values)[-1 - int(2 * CAPTION_SHARE * values.size)])
