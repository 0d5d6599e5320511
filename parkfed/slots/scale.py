"""Checks the scale of a slot file that does not state the size of its frame.

Slots that keep to the upper left may lie there, or may have been drawn on a smaller picture, such
as a sub-stream or a screenshot. Coordinates cannot tell which, but parked cars can.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.anamorphic import has_same_shape
from parkfed.slots.outlines import STATE_THE_SIZE, Slots, UncertainScaleError

_FILLED = 0.85
_OVERHANG = 1.02
_LARGEST_PER_CENT = 105
_LEAST_REAL_WIDTH = 320
_SIZE_STEP = 0.98
_LEAST_SIZE = 0.1  # of the frame's
_SUB_STREAMS_WH = ((704, 576), (704, 480), (640, 480), (640, 360), (352, 288), (352, 240))
_LEAST_IOU = 0.1
_OFF_CENTRE = 0.4  # in a car's sizes
_MARGIN = 2.0
_LEAST_SHARE_OF_CARS = 0.4
_MOST = 0.6
_CHANCE = 1.5  # among so many sizes, one will put some slot on a single car


def fills(slots: Slots, frame_wh: tuple[int, int]) -> bool:
    """Whether they reach so far right and down that no smaller picture could hold them."""
    return bool((slots.extent_xy >= np.multiply(frame_wh, _FILLED)).all())


def settle_scale(
    slots: Slots, frame_wh: tuple[int, int], find_cars: Callable[[], Detections]
) -> Slots:
    """The slots with a certain size if this frame settles it, and else as they are.

    Raises UncertainScaleError if they seem to be drawn at another scale than they are read at,
    and ParkfedError if too few cars say so: only this frame's states are then unknown.
    `find_cars` gives the frame's confident boxes, and is called only in doubt.
    """
    if slots.in_shares or (slots.size_wh and not slots.size_is_assumed):
        return slots
    if slots.extent_xy.max() <= _LARGEST_PER_CENT and frame_wh[0] >= _LEAST_REAL_WIDTH:
        raise _refusal(slots, "may be in per cent of the frame or in pixels")
    read_wh = slots.size_wh or frame_wh
    if not has_same_shape(read_wh, frame_wh):
        raise _refusal(slots, f"is read as drawn on {_text(read_wh)}, not this frame's shape")
    sized = replace(slots.sized_for(frame_wh), size_is_assumed=False)
    rivals = list(_other_sizes(slots, read_wh, frame_wh))
    if not rivals:
        return sized
    cars, drawn = find_cars(), sized.bounds(read_wh)

    def cars_in_slots(drawn_wh: tuple[int, int]) -> float:
        return _cars_in(drawn.scaled(*np.divide(frame_wh, drawn_wh)), cars)

    rival_wh = max(rivals, key=cars_in_slots)
    ours, theirs = cars_in_slots(read_wh), cars_in_slots(rival_wh)
    if theirs > _MARGIN * ours and theirs >= _LEAST_SHARE_OF_CARS * len(cars):
        cause = f"fits the cars as if drawn on about {_text(rival_wh)}, not on {_text(read_wh)}"
        refusal = _refusal(slots, cause)
        raise refusal if theirs > _CHANCE else ParkfedError(str(refusal))
    return sized if ours > _MARGIN * max(theirs, _CHANCE) else slots


def hold_the_cars(slots: Slots, frame_wh: tuple[int, int], cars: Detections) -> bool:
    """Whether most of the cars sit in slots, as they would not in a crop of the view."""
    return _cars_in(slots.bounds(frame_wh), cars) >= _MOST * len(cars)


def _other_sizes(
    slots: Slots, read_wh: tuple[int, int], frame_wh: tuple[int, int]
) -> Iterator[tuple[int, int]]:
    """Those of the clearly smaller pictures that could hold the slots."""
    steps = np.arange(np.log(_LEAST_SIZE) / np.log(_SIZE_STEP))
    shrunk = np.outer(_SIZE_STEP**steps, read_wh).round().clip(1).astype(int).tolist()
    for width, height in [frame_wh, *_SUB_STREAMS_WH, *shrunk]:
        holds_them = (slots.extent_xy <= np.multiply((width, height), _OVERHANG)).all()
        if holds_them and min(width / read_wh[0], height / read_wh[1]) < _FILLED:
            yield width, height


def _cars_in(slots: Detections, cars: Detections) -> float:
    """A count, in which a car that sits loosely in its slot is a part of one."""
    sizes_wh = np.maximum(cars.sizes_wh[:, None], slots.sizes_wh).clip(1)
    offsets = np.linalg.norm((cars.centres_xy[:, None] - slots.centres_xy) / sizes_wh, axis=2)
    fits = np.clip(2 * (1 - offsets / _OFF_CENTRE), 0, 1) * (cars.iou(slots) > _LEAST_IOU)
    return float(fits.max(axis=1, initial=0).sum())


def _refusal(slots: Slots, cause: str) -> UncertainScaleError:
    file = slots.file or "The slot file"
    return UncertainScaleError(f"The scale of {file} is uncertain: it {cause}.\n{STATE_THE_SIZE}")


def _text(size_wh: tuple[int, int]) -> str:
    return f"{size_wh[0]}x{size_wh[1]}"
