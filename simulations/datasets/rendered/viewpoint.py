"""Where each camera stands, and how it projects the car park."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parkfed.simulations.datasets.rendered.layout import SLOTS, Array, direction

FRAME_WH = (640, 480)

_GOLDEN_ANGLE = 137.508  # its multiples never repeat, and any first few are evenly spread
_TILTS = (30, 33, 28, 35, 31)
_EXTRA_TILT_ALONG_THE_ROWS = 12  # there, each car stands in front of its neighbour
_FOCAL_LENGTHS = (1000, 1200, 1400)
_FRAMED_MARGIN = 8  # pixels
_FRAMED_HALF_CAR = (0.8, 1.9)
_FRAMED_HEIGHT = 1.2


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole camera.

    Attributes:
        position: x, y and height, in metres.
        heading: where it looks, in degrees anticlockwise from x.
        tilt: degrees below the horizon.
        focal_length: in pixels.
    """

    position: tuple[float, float, float]
    heading: float
    tilt: float
    focal_length: float

    @cached_property
    def axes(self) -> Array:
        """(3, 3): the frame's right, its down and the line of sight, one a row."""
        forward = direction(self.heading, -self.tilt)
        right = direction(self.heading - 90, 0)
        return np.array([right, np.cross(forward, right), forward])

    @cached_property
    def matrix(self) -> Array:
        """(3, 4) from homogeneous points of the world to homogeneous pixels."""
        width, height = FRAME_WH
        lens = [[self.focal_length, 0, width / 2], [0, self.focal_length, height / 2], [0, 0, 1]]
        return np.asarray(lens @ np.column_stack([self.axes, -self.axes @ self.position]))

    def project(self, points: Array) -> Array:
        """(N, 2) pixels of (N, 3) points in front of the camera."""
        homogeneous = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return homogeneous[:, :2] / homogeneous[:, 2:]

    def depth(self, point: tuple[float, float, float]) -> float:
        """Metres along the line of sight."""
        return float(self.matrix[2] @ (*point, 1))


def viewpoint_of(camera_index: int) -> Viewpoint:
    """A camera's viewpoint, which is the same however many cameras there are."""
    heading = (70 + camera_index * _GOLDEN_ANGLE) % 360
    along_the_rows = math.cos(math.radians(heading)) ** 2
    tilt = _TILTS[camera_index % len(_TILTS)] + _EXTRA_TILT_ALONG_THE_ROWS * along_the_rows
    focal_length = _FOCAL_LENGTHS[camera_index % len(_FOCAL_LENGTHS)]
    x, y, z = -40 * direction(heading, -tilt)
    return _framing_every_slot(Viewpoint((x, y, z), heading, tilt, focal_length))


def overhead_viewpoint() -> Viewpoint:
    """Straight down, where a detector trained on COCO sees no car."""
    return Viewpoint((0, 0, 50), heading=84, tilt=90, focal_length=1250)


def far_viewpoint() -> Viewpoint:
    """From a tall building. A car is about 25 pixels long."""
    heading, tilt = 55, 42
    x, y, z = -150 * direction(heading, -tilt)
    return Viewpoint((x, y, z), heading, tilt, focal_length=1000)


def _framing_every_slot(viewpoint: Viewpoint) -> Viewpoint:
    """Move the camera until a full car park just fills its frame, so no car is a sliver."""
    half_width, half_length = _FRAMED_HALF_CAR
    car_corners = np.array(
        [
            (slot.x + x, slot.y + y, z)
            for slot in SLOTS
            for x in (-half_width, half_width)
            for y in (-half_length, half_length)
            for z in (0, _FRAMED_HEIGHT)
        ]
    )
    frame_wh = np.array(FRAME_WH)
    for _ in range(8):  # each step ignores perspective, so it takes a few to settle
        pixels = viewpoint.project(car_corners)
        low, high = pixels.min(axis=0), pixels.max(axis=0)
        depth = viewpoint.depth((0, 0, 0))
        right, down = (low + high - frame_wh) / 2 * depth / viewpoint.focal_length
        forward = depth * (1 - max((high - low) / (frame_wh - 2 * _FRAMED_MARGIN)))
        x, y, z = viewpoint.position + np.array([right, down, forward]) @ viewpoint.axes
        viewpoint = replace(viewpoint, position=(x, y, z))
    return viewpoint
