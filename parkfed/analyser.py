"""A trained student with its thresholds and slots: from a frame to what users are told."""

import logging
from dataclasses import dataclass
from typing import Any

from parkfed.config.recipe import StudentConfig
from parkfed.detections import MIN_SCORE, Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.slots.glints import glints
from parkfed.slots.outlines import Slots
from parkfed.student.predictor import Predictor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FrameResult:
    boxes: Detections
    labels: list[str] | None
    """One name for each box, if the student has several classes."""
    slots: dict[str, bool] | None
    """Whether each slot is taken, if the slots are known and fit the frame."""

    def to_json(self) -> dict[str, Any]:
        rows = zip(self.boxes.xyxy.astype(float).round(1).tolist(), self.boxes.scores, strict=True)
        boxes = [[*xyxy, round(float(score), 4)] for xyxy, score in rows]
        fields = {"boxes": boxes, "labels": self.labels, "slots": self.slots}
        return {name: value for name, value in fields.items() if value is not None}


class FrameAnalyser:
    def __init__(self, predictor: Predictor, config: StudentConfig, slots: Slots | None) -> None:
        self.predictor = predictor
        self.config = config
        self.slots = slots
        self._warned_sizes: set[tuple[int, int]] = set()

    def look(self, pixels: Pixels, min_score: float | None = None) -> FrameResult:
        """`min_score` does not affect the slots. Threads may share a analyser."""
        min_score = self.config.min_score if min_score is None else min_score
        found = self.predictor.detect(
            pixels, min(min_score, MIN_SCORE) if self.slots else min_score
        )
        boxes, names = found.above(min_score), self.predictor.card.class_names
        return FrameResult(
            boxes,
            [names[index] for index in boxes.class_ids] if len(names) > 1 else None,
            self._occupancy(self.slots, found.above(MIN_SCORE), pixels) if self.slots else None,
        )

    def _occupancy(self, slots: Slots, boxes: Detections, pixels: Pixels) -> dict[str, bool] | None:
        frame_wh = size_wh_of(pixels)
        try:
            taken = slots.occupancy(boxes, frame_wh, self.config)
        except ParkfedError as error:  # its boxes are still right
            if frame_wh not in self._warned_sizes:
                self._warned_sizes.add(frame_wh)
                log.warning("Such frames get no slots. %s", error)
            return None
        regions = zip(taken, slots.bounds(frame_wh).xyxy, strict=True)
        return {name: taken[name] or glints(pixels, xyxy) for name, xyxy in regions}
