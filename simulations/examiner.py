"""Examines the students on each camera's test frames."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from clients.label_store import LabelStore
from orchestrator.run_folder import RunFolder
from parkfed.config import Recipe
from parkfed.detections import Detections
from parkfed.files import write_atomically
from parkfed.frames import encode_jpeg
from parkfed.hardware import choose_device
from parkfed.metrics import Occupancy, Scores
from parkfed.oracle.client import OracleClient, connect
from parkfed.slot_files import write_slots
from parkfed.student.split import SplitStudent
from parkfed.weights import Weights
from simulations import scoring
from simulations.occupancy import fitted_slots, score_occupancy
from simulations.scoring import Exam
from simulations.setup import Setup
from simulations.site import label_folder
from simulations.summary import CameraResult

Students = Mapping[str, Weights]
"""By camera, the tensors that are not frozen."""


@dataclass(frozen=True)
class Examiner:
    setup: Setup
    base: SplitStudent
    oracle: OracleClient | None

    def examine(
        self, camera: str, final: Students, by_round: Sequence[Students], run: RunFolder
    ) -> CameraResult:
        """Score a camera, and write its slots and its picture."""
        recipe, exam = self.setup.recipe, self._exam(camera)
        occupancy = self._examine_slots(camera, final[camera], run)
        if not exam.answers:
            return CameraResult(occupancy=occupancy)

        others = [name for name in final if name != camera and recipe.scoring.other_cameras]
        students: dict[str | int, Weights] = {name: final[name] for name in [camera, *others]}
        students.update(enumerate(each[camera] for each in by_round))
        found = scoring.detect_with_each(self.base, students, exam)
        scores = {key: exam.mark(boxes, recipe.student.min_score) for key, boxes in found.items()}
        oracle_boxes, oracle_scores = self._oracle_on(exam)

        frame = exam.busiest_frame()
        picture = scoring.side_by_side(frame, oracle_boxes.get(frame), found[camera][frame], recipe)
        write_atomically(run.picture_file(camera), encode_jpeg(picture, quality=80))
        return CameraResult(
            test_frames=len(exam.answers),
            student=scores[camera],
            oracle=oracle_scores,
            occupancy=occupancy,
            by_round=[scores[index] for index in range(len(by_round))],
            other_students={name: scores[name] for name in others},
        )

    def score_start(self, camera: str) -> Scores | None:
        exam = self._exam(camera)
        found = scoring.detect_with_each(self.base, {camera: {}}, exam)[camera]
        return exam.mark(found, self.setup.recipe.student.min_score)

    def _exam(self, camera: str) -> Exam:
        setup = self.setup
        if self.oracle and setup.reference == "oracle":
            store = LabelStore(label_folder(), self.oracle)
            return scoring.exam_from_oracle(setup.dataset, camera, store, setup.recipe)
        return scoring.exam_from_truth(setup.dataset, camera)

    def _examine_slots(self, camera: str, weights: Weights, run: RunFolder) -> Occupancy | None:
        recipe, dataset = self.setup.recipe, self.setup.dataset
        truth, split = dataset.truth(camera), dataset.cameras[camera]
        if not truth.slots:
            return None
        student = self.base.with_weights(weights)
        slots = fitted_slots(student, recipe.student, truth.slots, split.train)
        write_slots(run.slots_file(camera), slots)
        if not recipe.scoring.occupancy:
            return None
        labels = {frame: truth.occupancy[frame] for frame in split.test if frame in truth.occupancy}
        return score_occupancy(student, recipe.student, slots, labels)

    def _oracle_on(self, exam: Exam) -> tuple[Mapping[Path, Detections], Scores | None]:
        if self.setup.reference == "oracle":
            return exam.answers, None
        if not self.oracle:
            return {}, None
        store = LabelStore(label_folder(), self.oracle)
        found = {frame: store.labels(frame, single_pass=True) for frame in exam.answers}
        return found, exam.mark(found, self.setup.recipe.labels.min_score)


@contextmanager
def open_examiner(setup: Setup, recipe_with_oracle: Recipe) -> Iterator[Examiner]:
    base = SplitStudent(*setup.start, choose_device(setup.recipe.training.device))
    needs_oracle = setup.recipe.scoring.oracle or setup.reference == "oracle"
    with connect(recipe_with_oracle) if needs_oracle else nullcontext() as oracle:
        yield Examiner(setup, base, oracle)
