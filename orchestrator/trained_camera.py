"""One camera of a finished run, ready to look at frames."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.run_folder import RunFolder
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.frames import UnreadableFrameError
from parkfed.slot_files import read_slots
from parkfed.student.fastest import load_predictor
from parkfed.student.predictor import Prediction

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FrameResult:
    boxes: Detections
    labels: list[str] | None
    """One name for each box, if the student has several classes."""
    slots: dict[str, bool] | None
    """Whether each slot is taken, if the slots are known."""

    def to_json(self) -> dict[str, Any]:
        rows = zip(self.boxes.xyxy.astype(float).round(1).tolist(), self.boxes.scores, strict=True)
        boxes = [[*xyxy, round(float(score), 4)] for xyxy, score in rows]
        fields = {"boxes": boxes, "labels": self.labels, "slots": self.slots}
        return {name: value for name, value in fields.items() if value is not None}


class TrainedCamera:
    def __init__(
        self, run: Path | str, camera: str, *, slots: Path | None = None, runtime: str = "auto"
    ) -> None:
        folder = RunFolder.open(Path(run))
        student = folder.trained_student(camera)
        if not slots and folder.slots_file(camera).exists():
            slots = folder.slots_file(camera)
        self._slots = read_slots(slots) if slots else None
        self._config = folder.recipe().student
        self._predictor = load_predictor(student, folder.card(), folder.exports(camera), runtime)

    def predict(
        self, frames: Iterable[Path], min_score: float | None = None
    ) -> Iterator[FrameResult | UnreadableFrameError]:
        """One item for each frame, in order. `min_score` does not affect the slots."""
        min_score = self._config.min_score if min_score is None else min_score
        slot_min_score = self._config.slot_min_score
        names = self._predictor.card.class_names
        for future in self._predictor.detect_files(frames, min(min_score, slot_min_score)):
            try:
                found = future.result()
            except UnreadableFrameError as error:
                yield error
                continue
            boxes, counted = found.boxes.above(min_score), found.boxes.above(slot_min_score)
            yield FrameResult(
                boxes,
                [names[index] for index in boxes.class_ids] if len(names) > 1 else None,
                self._occupancy(counted, found),
            )

    def _occupancy(self, boxes: Detections, found: Prediction) -> dict[str, bool] | None:
        try:
            return self._slots.occupancy(boxes, found.size_wh) if self._slots else None
        except ParkfedError as error:  # its boxes are still right
            log.warning("%s gets no slots. %s", found.frame, error)
            return None
