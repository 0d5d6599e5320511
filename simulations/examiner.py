"""Examines each camera at the end of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clients.label_store import LabelStore
from orchestrator.run_folder import RunFolder
from parkfed.config import Recipe
from parkfed.files import write_atomically
from parkfed.frames import encode_jpeg
from parkfed.oracle.client import OracleClient
from parkfed.slot_files import write_slots
from parkfed.student.split import SplitStudent
from parkfed.weights import Weights
from simulations import scoring
from simulations.datasets.dataset import Dataset
from simulations.site import label_folder
from simulations.summary import CameraResult, Reference

Students = Mapping[str, Weights]
"""By camera, the tensors that are not frozen."""


@dataclass(frozen=True)
class Examiner:
    run: RunFolder
    recipe: Recipe
    dataset: Dataset
    reference: Reference
    base: SplitStudent
    oracle: OracleClient | None

    def examine(self, camera: str, final: Students, by_round: Sequence[Students]) -> CameraResult:
        """Score a camera, and write its slots and its picture."""
        recipe = self.recipe
        store = self.oracle and LabelStore(label_folder(), self.oracle)
        if store and self.reference == "oracle":
            exam = scoring.exam_from_oracle(self.dataset, camera, store, recipe)
        else:
            exam = scoring.exam_from_truth(self.dataset, camera)
        if exam.slots:
            write_slots(self.run.slots_file(camera), exam.slots)
        if not exam.answers:
            return CameraResult()

        others = [name for name in final if name != camera and recipe.scoring.other_cameras]
        students: dict[str | int, Weights] = {name: final[name] for name in [camera, *others]}
        students.update(enumerate(each[camera] for each in by_round))
        found = scoring.detect_with_each(self.base, students, exam)
        scores = {key: exam.mark(boxes, recipe.student.min_score) for key, boxes in found.items()}

        oracle_boxes, oracle_scores = {}, None
        if self.reference == "oracle":
            oracle_boxes = dict(exam.answers)
        elif store:
            oracle_boxes = {frame: store.labels(frame, single_pass=True) for frame in exam.answers}
            oracle_scores = exam.mark(oracle_boxes, recipe.labels.min_score)
        frame = exam.busiest_frame()
        picture = scoring.side_by_side(frame, oracle_boxes.get(frame), found[camera][frame], recipe)
        write_atomically(self.run.picture_file(camera), encode_jpeg(picture, quality=80))
        return CameraResult(
            test_frames=len(exam.answers),
            student=scores[camera],
            oracle=oracle_scores,
            by_round=[scores[index] for index in range(len(by_round))],
            other_students={name: scores[name] for name in others},
        )
