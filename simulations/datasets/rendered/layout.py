"""The plan of the car park: two rows of slots that face each other across an aisle.

Lengths are in metres. The origin is the middle of the aisle, x runs along it and z points up.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

SLOTS_PER_ROW = 7
SLOT_WIDTH = 3.2  # wider than most, so that neighbours hide little of each other
SLOT_LENGTH = 5.0
AISLE_WIDTH = 5.0
HALF_EXTENT_X = SLOTS_PER_ROW * SLOT_WIDTH / 2
HALF_EXTENT_Y = AISLE_WIDTH / 2 + SLOT_LENGTH


@dataclass(frozen=True)
class Slot:
    """A painted slot, by its centre. Its long sides run along y."""

    name: str
    x: float
    y: float

    @property
    def corners(self) -> Array:
        """(4, 3) in order round the slot."""
        signs = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float64)
        return signs * (SLOT_WIDTH / 2, SLOT_LENGTH / 2, 0) + (self.x, self.y, 0)


SLOTS = tuple(
    Slot(
        name=f"{row}{index + 1}",
        x=(index + 0.5) * SLOT_WIDTH - HALF_EXTENT_X,
        y=side * (AISLE_WIDTH + SLOT_LENGTH) / 2,
    )
    for row, side in (("A", 1), ("B", -1))
    for index in range(SLOTS_PER_ROW)
)


def direction(azimuth: float, elevation: float) -> Array:
    """The unit vector that many degrees anticlockwise from x, and above the ground."""
    around, up = np.radians([azimuth, elevation])
    return np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
