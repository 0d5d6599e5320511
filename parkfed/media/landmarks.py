"""Points of a view that can be found again, in another light or from a turned camera."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Floats
from parkfed.media.frames import Pixels, fit_within, resize, size_wh_of

Homography = Floats
"""(3, 3), between points in shares of a frame's width and height."""

STILL: Homography = np.eye(3, dtype=np.float32)

_SIZE = 640
_MAX_POINTS = 1000
_MAX_DISTANCE_RATIO = 0.8  # to the second best match, since rows of bays look alike
_TOLERANCE = 2 / _SIZE
_MIN_MATCHES = 30
_MIN_SPREAD = 0.15  # of the frame: more than a caption, or a lorry that drives off
_MIN_SHIFT = 0.01  # a mast sways and warps by less
_LENS_ERROR = 0.2  # of a shift: a wide lens bends lines, which a homography cannot follow
_CORNERS_XY = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


@dataclass(frozen=True)
class Match:
    motion: Homography
    error: float
    """How far off that may be anywhere in the frame, as a share of its size."""


@dataclass(frozen=True)
class Landmarks:
    points_xy: Floats
    descriptors: NDArray[np.uint8]

    @classmethod
    def of(cls, pixels: Pixels) -> Self:
        grey = cv2.cvtColor(
            resize(pixels, fit_within(size_wh_of(pixels), _SIZE)), cv2.COLOR_RGB2GRAY
        )
        cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
        points, descriptors = cv2.SIFT.create(_MAX_POINTS).detectAndCompute(grey, None)
        points_xy = np.reshape([point.pt for point in points], (-1, 2)) / grey.shape[::-1]
        return cls(
            points_xy.astype(np.float32), np.asarray(descriptors if points else [], np.uint8)
        )

    def __len__(self) -> int:
        return len(self.points_xy)

    def without(self, region: NDArray[np.bool_]) -> Self:
        """`region` is (height, width), at any size."""
        xs, ys = (self.points_xy * region.shape[::-1]).astype(int).T
        return type(self)(self.points_xy[~region[ys, xs]], self.descriptors[~region[ys, xs]])

    def find_in(self, other: Self) -> Match | None:
        """How the view has moved, if enough of it is found."""
        if min(len(self), len(other)) < _MIN_MATCHES:
            return None
        ours, theirs = (each.descriptors.astype(np.float32) for each in (self, other))
        pairs = [
            (best.queryIdx, best.trainIdx)
            for best, second in cv2.BFMatcher().knnMatch(ours, theirs, k=2)
            if best.distance < _MAX_DISTANCE_RATIO * second.distance
        ]
        if len(pairs) < _MIN_MATCHES:
            return None
        our_indices, their_indices = np.transpose(pairs)
        before, after = self.points_xy[our_indices], other.points_xy[their_indices]
        motion, agrees = cv2.findHomography(before, after, cv2.RANSAC, _TOLERANCE)
        if motion is None or len(found := before[agrees.ravel() > 0]) < _MIN_MATCHES:
            return None
        motion = np.asarray(motion, np.float32)
        if min(spread(found), spread(moved(found, motion))) < _MIN_SPREAD:
            return None
        return Match(motion, _error(motion, found, after[agrees.ravel() > 0]))


def moved(points_xy: Floats, motion: Homography) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points_xy[None], motion)[0], np.float32)


def shifts(motion: Homography, points_xy: Floats) -> bool:
    """Whether most of the points move more than slightly."""
    return bool(np.median(np.hypot(*(moved(points_xy, motion) - points_xy).T)) > _MIN_SHIFT)


def largest_shift(motion: Homography) -> float:
    return float(np.abs(moved(_CORNERS_XY, motion) - _CORNERS_XY).max())


def _error(motion: Homography, before_xy: Floats, after_xy: Floats) -> float:
    """Each half of the points gives a motion too. They differ most far from the points."""
    halves = [cv2.findHomography(before_xy[i::2], after_xy[i::2])[0] for i in (0, 1)]
    if any(half is None for half in halves):
        return 1
    scatter = max(largest_shift(half @ np.linalg.inv(motion)) for half in halves)
    return scatter + _LENS_ERROR * float(np.abs(after_xy - before_xy).max())


def spread(points_xy: Floats) -> float:
    return cv2.contourArea(cv2.convexHull(points_xy))
