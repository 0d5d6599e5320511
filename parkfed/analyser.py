"""A trained student with its thresholds and slots: from a frame to what users are told."""

import logging
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parkfed.config.recipe import StudentConfig
from parkfed.detections import MIN_SCORE, Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import Pixels, size_wh_of
from parkfed.picture_states import PictureState
from parkfed.slots.glints import glints
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference
from parkfed.slots.visibility import check_visibility
from parkfed.student.predictor import Predictor

log = logging.getLogger(__name__)

_OUTSIDE = "Slots outside the picture: {}. Turn the camera back, or remove them."


@dataclass(frozen=True)
class FrameResult:
    boxes: Detections
    labels: list[str] | None
    """One name for each box, if the student has several classes."""
    slots: dict[str, bool | None] | None
    """Whether each slot is taken, or None where that is unknown. None if there are no slots."""
    confidence: dict[str, float] | None = None
    """The chance that each slot's state is right. It leaves out the slots that are unknown."""
    picture_state: PictureState = "ok"
    count: int | None = None
    """Of the vehicles that can be seen. None with a useless student, or an unusable picture."""
    fault: str | None = None
    """Why slots are unknown, where the picture's state does not say."""

    def to_json(self) -> dict[str, Any]:
        rows = zip(self.boxes.xyxy.astype(float).round(1).tolist(), self.boxes.scores, strict=True)
        fields = {
            "boxes": [[*xyxy, round(float(score), 4)] for xyxy, score in rows],
            "labels": self.labels,
            "slots": self.slots,
            "confidence": self._confidence_of_every_slot(),
            "fault": self.fault,
        }
        given = {name: value for name, value in fields.items() if value is not None}
        return {"picture_state": self.picture_state, "count": self.count, **given}

    def _confidence_of_every_slot(self) -> dict[str, float | None] | None:
        if self.slots is None or self.confidence is None:
            return None
        return {
            name: None if state is None else round(self.confidence[name], 4)
            for name, state in self.slots.items()
        }


class FrameAnalyser:
    """`reference` is what the camera usually sees, against which a spoiled picture stands out.

    `problem` says why the student is useless. With one, the slots and the count are unknown.
    """

    def __init__(
        self,
        predictor: Predictor,
        config: StudentConfig,
        slots: Slots | None,
        *,
        reference: ViewReference | None = None,
        problem: str | None = None,
    ) -> None:
        self.predictor = predictor
        self.config = config
        self.slots = slots
        self.reference = reference
        self.problem = problem
        self._warned_sizes: set[tuple[int, int]] = set()

    def look(self, pixels: Pixels, min_score: float | None = None) -> FrameResult:
        """`min_score` does not affect the slots. Threads may share an analyser."""
        min_score = self.config.min_score if min_score is None else min_score
        slots, names = self.slots, self.predictor.card.class_names
        found = self.predictor.detect(pixels, min(min_score, MIN_SCORE) if slots else min_score)
        boxes = found.above(min_score)

        frame_wh = size_wh_of(pixels)
        is_inside, fault = self._slots_inside(slots, frame_wh)
        bounds = slots.bounds(frame_wh) if slots and is_inside.any() else Detections.of()
        visibility = check_visibility(pixels, bounds, self.reference, found)
        is_answered = visibility.is_usable and not self.problem
        states: dict[str, bool | None] = dict.fromkeys(slots.outlines if slots else ())
        if slots and len(bounds) and is_answered:
            taken = self._occupancy(slots, found.above(MIN_SCORE), pixels)
            states |= {
                name: taken[name] for name in compress(taken, is_inside & ~visibility.hidden)
            }
        return FrameResult(
            boxes,
            labels=[names[index] for index in boxes.class_ids] if len(names) > 1 else None,
            slots=states if slots else None,
            picture_state=visibility.picture_state,
            count=len(boxes) if is_answered else None,
            fault=self.problem or fault,
        )

    def _slots_inside(
        self, slots: Slots | None, frame_wh: tuple[int, int]
    ) -> tuple[NDArray[np.bool_], str | None]:
        """Whether each slot lies in a frame of this size, and why any does not."""
        if not slots:
            return np.zeros(0, bool), None
        try:
            is_inside = np.abs(slots.centres_xy(frame_wh) / frame_wh - 0.5).max(axis=1) <= 0.5
        except ParkfedError as error:  # its boxes are still right
            if frame_wh not in self._warned_sizes:
                self._warned_sizes.add(frame_wh)
                log.warning("The slots of such frames are unknown. %s", error)
            return np.zeros(len(slots.outlines), bool), str(error)
        return is_inside, None if is_inside.all() else _OUTSIDE.format((~is_inside).sum())

    def _occupancy(self, slots: Slots, boxes: Detections, pixels: Pixels) -> dict[str, bool]:
        frame_wh = size_wh_of(pixels)
        taken = slots.occupancy(boxes, frame_wh, self.config)
        regions = zip(taken, slots.bounds(frame_wh).xyxy, strict=True)
        return {name: taken[name] or glints(pixels, xyxy) for name, xyxy in regions}
