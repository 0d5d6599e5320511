"""Where cars park, from nothing but their boxes in a series of frames.

A place is either where cars stay from one frame to the next, or where car after car stops at the
same spot. In an aisle, boxes are spread along the way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import bdtrc

from parkfed.detections import Detections, shared_area

_SAME_CAR_IOU = 0.7  # a parked car's box barely moves from one frame to the next
_SAME_PLACE_IOU = 0.5  # another car in the same slot differs in size and in where it stops
_PASSING_IOU = 0.2
_MIN_FRAMES, _MIN_VISITS, _MIN_SHARE_OF_FRAMES = 2, 5, 0.02
_NEARLY_ALWAYS = 0.6  # as a share of the frames: traffic does not fill one spot so often
# These two are shares of the smaller box.
_IN_THE_WAY = 0.3
_INSIDE = 0.8
# A spot's radius and that of the way around it, in a place's own widths and heights. The short
# ways stop before a neighbour that overlaps it.
_SPOTS_AND_WAYS = ((0.08, 0.35), (0.15, 0.35), (0.08, 0.75), (0.15, 0.75), (0.25, 0.75))
_CROWD_RADIUS = 0.15
_MIN_CONTRAST = 4  # how many times as densely boxes lie on a spot as around it
_MAX_CHANCE = 1e-3  # that passing cars would crowd on one spot like that

_Indices = NDArray[np.intp]


@dataclass(frozen=True)
class _Place:
    box: Detections
    """The median of the boxes that were seen here."""
    frames: frozenset[int]

    def is_beside(self, other: "_Place", frame_count: int) -> bool:
        """In a slanted view, neighbours overlap too, but they are seen taken at the same time."""
        by_chance = len(self.frames) * len(other.frames) / frame_count
        return len(self.frames & other.frames) >= by_chance / 2


@dataclass(frozen=True)
class _Boxes:
    """The boxes of all the frames, indexed by where they are."""

    boxes: Detections
    frames: _Indices

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "_Boxes":
        return _Boxes(self.boxes[chosen], self.frames[chosen])

    def near(self, box: Detections) -> _Indices:
        reach = box.sizes_wh.max()
        return np.array(self._tree.query_ball_point(box.centres_xy[0], reach, np.inf), np.intp)

    def overlapping(self, box: Detections, min_iou: float) -> _Indices:
        near = self.near(box)
        return np.asarray(near[box.iou(self.boxes[near])[0] > min_iou])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.boxes.centres_xy)


def parking_places(frames: Sequence[Detections]) -> Detections:
    """The typical box of each place, from the boxes of frames in order of time."""
    frame_of = np.repeat(np.arange(len(frames)), [len(each) for each in frames])
    seen = _Boxes(Detections.concatenate(frames), frame_of)
    if not len(frame_of):
        return seen.boxes
    stays = np.concatenate([_stays(frames, index) for index in range(len(frames))])
    passing, often = seen[~stays], _MIN_SHARE_OF_FRAMES * len(frames)

    def is_long_stay(place: _Place) -> bool:
        # In a busy aisle, a car is now and then where another was a frame before.
        passers = len(passing.overlapping(place.box, _PASSING_IOU))
        return len(place.frames) >= max(_MIN_FRAMES, often, passers)

    places = _with_more([], filter(is_long_stay, _busiest_first(seen[stays])), len(frames))
    is_left = np.ones(len(frame_of), bool)
    for place in places:
        is_left[seen.overlapping(place.box, _SAME_PLACE_IOU)] = False
    rest = seen[is_left]

    def is_short_stay(place: _Place) -> bool:
        if len(place.frames) < max(_MIN_VISITS, often):
            return False
        return len(place.frames) >= _NEARLY_ALWAYS * len(frames) or _is_one_spot(place.box, rest)

    places = _with_more(places, filter(is_short_stay, _busiest_first(rest)), len(frames))
    return Detections.concatenate([place.box for place in places])


def _stays(frames: Sequence[Detections], index: int) -> NDArray[np.bool_]:
    """Which boxes of a frame the frame before or after it has too."""
    boxes = frames[index]
    others = Detections.concatenate(
        [frames[i] for i in (index - 1, index + 1) if 0 <= i < len(frames)]
    )
    if not len(boxes) or not len(others):
        return np.zeros(len(boxes), bool)
    nearest = others[KDTree(others.xyxy).query(boxes.xyxy)[1]]
    low = np.maximum(boxes.xyxy[:, :2], nearest.xyxy[:, :2])
    high = np.minimum(boxes.xyxy[:, 2:], nearest.xyxy[:, 2:])
    shared = (high - low).clip(0).prod(axis=1)
    return np.asarray(shared >= _SAME_CAR_IOU * (boxes.areas + nearest.areas - shared))


def _busiest_first(seen: _Boxes) -> Iterator[_Place]:
    """Takes the densest group of boxes out, again and again."""
    boxes = seen.boxes
    radii = _CROWD_RADIUS * np.sqrt(boxes.areas)
    crowds = KDTree(boxes.xyxy).query_ball_point(boxes.xyxy, radii, np.inf, return_length=True)
    is_left = boxes.areas > 0
    for index in np.lexsort((-boxes.scores, -crowds)).tolist():
        if not is_left[index]:
            continue
        first = boxes[index : index + 1]
        near = seen.near(first)
        near = near[is_left[near]]
        in_group = first.iou(boxes[near])[0] > _SAME_PLACE_IOU
        typical = Detections.of(np.median(boxes.xyxy[near[in_group]], axis=0))
        group = near[in_group | (typical.iou(boxes[near])[0] > _SAME_PLACE_IOU)]
        is_left[group] = False
        yield _Place(typical, frozenset(seen.frames[group].tolist()))


def _is_one_spot(box: Detections, seen: _Boxes) -> bool:
    """Whether boxes crowd on this one, far more than if they were spread along a way through it."""
    offsets = seen.boxes[seen.near(box)].centres_xy - box.centres_xy
    distances = np.abs(offsets / box.sizes_wh).max(axis=1)
    for spot, way in _SPOTS_AND_WAYS:
        # Less one, since the spot was put where a box is.
        on_spot, on_way = (distances <= spot).sum() - 1, (distances <= way).sum() - 1
        stands_out = on_spot / spot >= _MIN_CONTRAST * (on_way - on_spot) / (way - spot)
        if on_spot > 0 and stands_out and bdtrc(on_spot - 1, on_way, spot / way) < _MAX_CHANCE:
            return True
    return False


def _with_more(
    places: Sequence[_Place], candidates: Iterator[_Place], frame_count: int
) -> list[_Place]:
    """Adds the candidates that are in no earlier place's way."""
    places, boxes = list(places), Detections.concatenate([place.box for place in places])
    for candidate in candidates:
        shared = shared_area(candidate.box, boxes)[0]
        if not (shared > _INSIDE).any() and all(
            places[index].is_beside(candidate, frame_count)
            for index in np.flatnonzero(shared > _IN_THE_WAY)
        ):
            places.append(candidate)
            boxes = Detections.concatenate([boxes, candidate.box])
    return places
