"""Finds a camera's slots from where cars park, with nothing drawn or labelled."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from parkfed.analyser import FrameAnalyser
from parkfed.detections import MIN_SCORE, Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, UnreadableFrameError, evenly_spaced, map_frames, size_wh_of
from parkfed.progress import progress
from parkfed.slots.fitting import Seen
from parkfed.slots.outlines import Slots
from parkfed.slots.places import parking_places

log = logging.getLogger(__name__)

MAX_FRAMES = 200  # evenly spaced in time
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
