"""Finds how a camera has turned since its first view, for each frame, or says that it cannot."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.media.edges import SIZE_WH, Edges
from parkfed.media.frames import Pixels, resize
from parkfed.media.landmarks import STILL, Homography, Landmarks, largest_shift
from parkfed.weights import Weights, prefixed, under

Region = NDArray[np.bool_]
"""(height, width): a part of a frame."""

_MAX_VIEWS = 12
_MOST = 0.5  # of a view's edges. Fewer may be dirt on the lens, which turns with the camera
_EDGE_ERROR = 0.004
_MAX_ERROR = 0.2
_VIEWS_TO_CONFIRM = 2
_FRAMES_BETWEEN_SEARCHES = 10  # while a strange view stays as it is
_REACH_OF_FEATURES = 9  # pixels of `SIZE_WH`, across which one takes in its surroundings
_WITH_LANDMARKS_ALONE: Weights = {  # what a view of an earlier release lacks
    "edges": np.zeros((*SIZE_WH[::-1], 2), np.int8),
    "error": np.zeros(1),
    "uses": np.zeros(1, int),
}


@dataclass(frozen=True)
class Placement:
    aim: Homography
    """From the first view to this one."""
    error: float
    """How far off that may be, as a share of the frame's size."""

    def then(self, motion: Homography, error: float) -> Self:
        return type(self)(motion @ self.aim, self.error + error)


UNTURNED = Placement(STILL, 0)


@dataclass(frozen=True)
class Features:
    """A frame's. Each is computed once, and only if it is needed."""

    pixels: Pixels

    @cached_property
    def edges(self) -> Edges:
        return Edges.of(self.pixels)

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks.of(self.pixels)

    @cached_property
    def is_distinct(self) -> bool:
        """Whether it has edges that are too coarse to be a sensor's noise."""
        return not Edges.of(resize(self.pixels, (64, 48))).is_featureless


@dataclass(eq=False)
class _View:
    edges: Edges
    landmarks: Landmarks
    placement: Placement
    uses: int = 0

    def forget(self, region: Region) -> None:
        wider = _widened(region)
        self.edges, self.landmarks = self.edges.without(wider), self.landmarks.without(wider)


@dataclass
class ViewTracker:
    """Call `locate` with each frame, and then `learn` if `wants_view`."""

    views: list[_View] = field(default_factory=list)
    """The one that was used last is the first."""
    is_proven: bool = False
    """Whether the first view can be found again. Until then, each frame is the first."""
    placement: Placement = UNTURNED
    """Of the latest frame that was located."""
    wants_view: bool = False
    _strange: Edges | None = None
    _frames_to_search: int = 0

    def locate(self, frame: Features, *, trusting: bool = False) -> bool:
        """Returns whether `placement` is now this frame's.

        A first view is proven once it is found again or, with `trusting`, if it is distinct.
        """
        self.wants_view = False
        if placement := self._find(frame):
            self.placement, self.is_proven, self._strange = placement, True, None
        elif not self.is_proven:
            if not frame.edges.is_featureless:
                self.views, self.wants_view = [], True
                self.is_proven = trusting and frame.is_distinct
            return True
        return placement is not None

    def learn(self, frame: Features, private: Region | None = None) -> None:
        """Keep the frame just located, since its light or aim is new, without its private part."""
        view = _View(frame.edges, frame.landmarks, self.placement)
        if private is not None:
            view.forget(private)
        if len(self.views) >= _MAX_VIEWS:
            later = (each for each in self.views if each.placement.error)
            self.views.remove(min(later, key=lambda each: each.uses))
        self.views.insert(0, view)

    def forget(self, private: Region) -> None:
        """Take a part of the frame just located out of every view."""
        for view in self.views:
            motion = view.placement.aim @ np.linalg.inv(self.placement.aim)
            view.forget(warped(private, motion))

    def _find(self, frame: Features) -> Placement | None:
        if frame.edges.is_featureless:
            return None
        partly: list[tuple[_View, Placement]] = []
        for view in self.views:
            if match := view.edges.find_in(frame.edges):
                placement = view.placement.then(match.motion, _EDGE_ERROR)
                if match.share >= _MOST:
                    return self._use(view, placement)
                partly.append((view, placement))
        if not partly and self._is_still_strange(frame):
            return None
        if found := self._search(frame, sorted(partly, key=lambda each: each[1].error)):
            self.wants_view = found[1].error < _MAX_ERROR
            return self._use(*found) if self.wants_view else None
        self._strange, self._frames_to_search = frame.edges, _FRAMES_BETWEEN_SEARCHES
        return None

    def _search(
        self, frame: Features, partly: list[tuple[_View, Placement]]
    ) -> tuple[_View, Placement] | None:
        """By landmarks, which reach further. Edges that were partly found stand if they agree."""
        views = [view for view, _ in partly[:_VIEWS_TO_CONFIRM]] or self.views
        found = [
            (view, view.placement.then(match.motion, match.error + _EDGE_ERROR))
            for view in views
            if (match := view.landmarks.find_in(frame.landmarks))
        ]
        best = min(found, key=lambda each: each[1].error, default=None)
        return partly[0] if partly and (not best or _agree(best[1], partly[0][1])) else best

    def _is_still_strange(self, frame: Features) -> bool:
        self._frames_to_search -= 1
        match = self._strange.find_in(frame.edges) if self._strange else None
        return bool(match and match.share >= _MOST and self._frames_to_search > 0)

    def _use(self, view: _View, placement: Placement) -> Placement:
        view.uses += 1
        self.views.sort(key=lambda each: each is not view)
        return placement

    def tensors(self) -> Weights:
        tensors: Weights = {}
        for number, view in enumerate(self.views):
            own: dict[str, Any] = {"edges": view.edges.directions, "uses": view.uses}
            own |= vars(view.landmarks) | vars(view.placement)
            tensors |= prefixed(str(number), {k: np.atleast_1d(v) for k, v in own.items()})
        return tensors

    @classmethod
    def of(cls, tensors: Weights, *, is_proven: bool) -> Self:
        views: list[_View] = []
        while stored := under(str(len(views)), tensors):
            own: dict[str, Any] = _WITH_LANDMARKS_ALONE | stored
            landmarks = Landmarks(own["points_xy"], own["descriptors"])
            placement = Placement(own["aim"], own["error"].item())
            views.append(_View(Edges(own["edges"]), landmarks, placement, own["uses"].item()))
        return cls(views, is_proven, views[0].placement if views else UNTURNED)


def _agree(one: Placement, other: Placement) -> bool:
    return largest_shift(one.aim @ np.linalg.inv(other.aim)) <= one.error + other.error


def warped(region: Region, motion: Homography) -> Region:
    """A region that reaches the frame's edge is taken to go on beyond it."""
    size_wh = region.shape[::-1]
    to_pixels = np.diag([*size_wh, 1])
    moved = cv2.warpPerspective(
        region.astype(np.uint8) * 255,
        to_pixels @ motion @ np.linalg.inv(to_pixels),
        size_wh,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(moved > 0)


def _widened(region: Region) -> Region:
    """At `SIZE_WH`, with the places whose features take in a part of the region."""
    small = cv2.resize(region.astype(np.float32), SIZE_WH, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.dilate(small, np.ones((_REACH_OF_FEATURES,) * 2)) > 0)
