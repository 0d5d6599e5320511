"""Finds a camera's slots from where cars stay, with nothing drawn or labelled."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parkfed.analyser import FrameAnalyser
from parkfed.detections import MIN_SCORE, Detections, Floats, shared_area
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, UnreadableFrameError, evenly_spaced, map_frames, size_wh_of
from parkfed.progress import progress
from parkfed.slots.fitting import Seen
from parkfed.slots.outlines import Slots

log = logging.getLogger(__name__)

MAX_FRAMES = 200  # evenly spaced in time; the cost of comparing their boxes is quadratic
_SAME_CAR_IOU = 0.7  # a parked car's box barely moves from one frame to the next
_SAME_PLACE_IOU = 0.5  # another car in the same slot differs in size and in where it stops
_MIN_FRAMES, _MIN_SHARE_OF_FRAMES = 2, 0.02
# These two are shares of the smaller box.
_IN_THE_WAY = 0.3
_INSIDE = 0.8
_LEVEL = 0.75  # how far a row may step up or down between neighbours, in heights of a place


def find_slots(analyser: FrameAnalyser, frames: Sequence[Path]) -> Slots:
    """`frames` are in order of time. Each slot's outline is the typical box of its cars."""
    seen = look_at(analyser, frames, analyser.config.min_score)
    size_wh, count = Counter(size for size, _ in seen).most_common(1)[0]
    if count < len(seen):
        log.warning("Left out %d frames that are not %dx%d.", len(seen) - count, *size_wh)
    places = parking_places([boxes for size, boxes in seen if size == size_wh])
    if not len(places):
        raise ParkfedError(
            f"No car stays in one place in these {count} frames, so no slot was found.\n"
            "Give frames that span a busy day or more, named in order of time."
        )
    corners = in_reading_order(places).xyxy.round()[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return Slots({str(name): outline for name, outline in enumerate(corners, 1)}, size_wh)


def look_at(
    analyser: FrameAnalyser, frames: Sequence[Path], min_score: float = MIN_SCORE
) -> list[Seen]:
    def look(pixels: Pixels) -> Seen:
        return size_wh_of(pixels), analyser.predictor.detect(pixels, min_score)

    spaced = evenly_spaced(frames, MAX_FRAMES)
    seen = []
    with progress("Looking for parked cars", len(spaced)) as advance:
        for result in map_frames(look, spaced):
            if isinstance(result, UnreadableFrameError):
                log.warning("Skipped a frame. %s", result)
            else:
                seen.append(result)
            advance()
    if not seen:
        raise ParkfedError("None of the frames can be read. Give a folder of pictures.")
    return seen


@dataclass(frozen=True)
class _Place:
    box: Detections
    """The median of the boxes that stayed here."""
    frames: frozenset[int]

    def rules_out(self, other: "_Place") -> bool:
        """In a slanted view, neighbours overlap too, but they are seen taken at the same time."""
        shared = shared_area(self.box, other.box).item()
        side_by_side = len(self.frames & other.frames) >= len(other.frames) / 2
        return shared > _INSIDE or (shared > _IN_THE_WAY and not side_by_side)


def parking_places(frames: Sequence[Detections]) -> Detections:
    """The typical box of each place, from the boxes of frames in order of time."""
    min_frames = max(_MIN_FRAMES, _MIN_SHARE_OF_FRAMES * len(frames))
    places: list[_Place] = []
    for candidate in _busiest_first([_staying(frames, index) for index in range(len(frames))]):
        if len(candidate.frames) >= min_frames and not any(p.rules_out(candidate) for p in places):
            places.append(candidate)
    return Detections.concatenate([place.box for place in places])


def in_reading_order(places: Detections) -> Detections:
    """Row by row from the top, and each from the left. A row may slant."""
    centres, heights = places.centres_xy, places.sizes_wh[:, 1]
    rows: list[list[int]] = []
    for index in np.argsort(centres[:, 0]):
        ends = [row[-1] for row in rows]
        offsets = np.abs(centres[ends] - centres[index])
        level = offsets[:, 1] < _LEVEL * np.minimum(heights[ends], heights[index])
        if level.any():
            rows[np.where(level, np.hypot(*offsets.T), np.inf).argmin()].append(index)
        else:
            rows.append([index])
    rows.sort(key=lambda row: centres[row, 1].mean())
    return places[np.concatenate(rows)]


def _staying(frames: Sequence[Detections], index: int) -> Detections:
    """The boxes of a frame that the frame before or after it has too."""
    neighbours = Detections.concatenate(
        [frames[i] for i in (index - 1, index + 1) if 0 <= i < len(frames)]
    )
    return frames[index][frames[index].iou(neighbours).max(axis=1, initial=0) >= _SAME_CAR_IOU]


def _busiest_first(frames: Sequence[Detections]) -> Iterator[_Place]:
    """Takes the densest group of boxes out, again and again."""
    boxes = Detections.concatenate(frames)
    frame_of = np.repeat(np.arange(len(frames)), [len(each) for each in frames])
    density = sum((_closeness(boxes, each) for each in frames), np.zeros(len(boxes)))
    while len(boxes):
        group = boxes[density.argmax(axis=0, keepdims=True)].iou(boxes)[0] > _SAME_PLACE_IOU
        typical = Detections.of(np.median(boxes.xyxy[group], axis=0))
        group |= typical.iou(boxes)[0] > _SAME_PLACE_IOU
        yield _Place(typical, frozenset(frame_of[group].tolist()))
        density = density[~group] - _closeness(boxes[~group], boxes[group])
        boxes, frame_of = boxes[~group], frame_of[~group]


def _closeness(boxes: Detections, others: Detections) -> Floats:
    overlaps = boxes.iou(others)
    return np.asarray(np.where(overlaps > _SAME_PLACE_IOU, overlaps, 0) @ others.scores, np.float32)
