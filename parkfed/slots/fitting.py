"""Learns where each slot's cars stand, from a detector's boxes.

In a slanted view a car's box holds the centres of several slots, and outlines cannot tell which of
them is its own. A frame in which other cars take the others can.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.slots.matching import Layout, match_boxes_to_slots
from parkfed.slots.outlines import Slots

Seen = tuple[tuple[int, int], Detections]
"""A frame's size and its boxes."""

_MIN_OBSERVATIONS = 3


def fit_slots(slots: Slots, frames: Iterable[Seen]) -> Slots:
    """The same outlines, with their `cars`. Give it the weak boxes too."""
    slots, names, observations = replace(slots, cars={}), list(slots.outlines), defaultdict(list)
    for size_wh, boxes in frames:
        with suppress(ParkfedError):  # the slots do not fit a frame of this shape
            for slot, box in _unmistakable(boxes, slots.layout(size_wh)):
                observations[names[slot]].append(box)
    often_seen = (name for name in names if len(observations[name]) >= _MIN_OBSERVATIONS)
    # Rounded as a slot file is, so that a run scores what it saves.
    cars = {name: np.median(observations[name], axis=0).round(2) for name in often_seen}
    return replace(slots, cars={name: box for name, box in cars.items() if all(box[:2] < box[2:])})


def _unmistakable(boxes: Detections, layout: Layout) -> Iterator[tuple[int, Floats]]:
    """The cars that hold no free slot's centre: each one's slot, and its box in shares of that."""
    matches = match_boxes_to_slots(boxes, layout)
    is_taken = matches.log_odds[matches.slots] > 0
    cars, taken = boxes[matches.cars[is_taken]], matches.slots[is_taken]
    bounds = layout.bounds[taken]
    is_clear = ~cars.holds(np.delete(layout.centres_xy, taken, axis=0)).any(axis=1)
    shares = (cars.xyxy - np.tile(bounds.xyxy[:, :2], 2)) / np.tile(bounds.sizes_wh.clip(1), 2)
    return zip(taken[is_clear].tolist(), shares[is_clear], strict=True)
