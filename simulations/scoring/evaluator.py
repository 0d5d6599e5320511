"""Scores the students on each camera's test frames."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from parkfed.analyser import FrameAnalyser
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.view_fitting import with_given_settings
from parkfed.clients.watching.alignment import remember_view
from parkfed.config.recipe import Recipe
from parkfed.detections import MIN_SCORE, Detections
from parkfed.hardware import choose_device
from parkfed.media.frames import (
    UnreadableFrameError,
    encode_jpeg,
    read_frame,
)
from parkfed.metrics import Occupancy, Scores, States, evaluate_occupancy
from parkfed.orchestrator.rounds.screening import Student
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol.oracle.client import OracleClient, connect
from parkfed.simulations.datasets.dataset import Truth
from parkfed.simulations.runtime.cameras import label_folder
from parkfed.simulations.runtime.setup import Setup
from parkfed.simulations.scoring import boxes as scoring
from parkfed.simulations.scoring.boxes import ReferenceBoxes
from parkfed.simulations.scoring.summary import CameraResult
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.texture import NIGHT_LEVEL
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.files import write_atomically
from parkfed.student.spec import StudentCard
from parkfed.student.split import SplitStudent
from parkfed.view import UNFITTED, CameraView
from parkfed.weights import Weights

Students = Mapping[str, Weights]
"""By camera, the tensors that are not frozen."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluator:
    setup: Setup
    base: SplitStudent
    oracle: OracleClient | None
    views: Mapping[str, CameraView]

    def evaluate(
        self,
        camera: str,
        final: Mapping[str, Student],
        by_round: Sequence[Students],
        run: RunFolder,
    ) -> CameraResult:
        """Score a camera, and write its slots and its picture."""
        recipe, reference = self.setup.recipe, self._reference(camera)
        analyser, problem = self._analyser(camera, final[camera], run), final[camera].report.problem
        dataset, occupancy = self.setup.dataset, None
        if analyser.slots and recipe.scoring.occupancy:
            occupancy = score_occupancy(
                copy(analyser), dataset.truth(camera), dataset.cameras[camera].test
            )
        if not reference.answers:
            return CameraResult(problem=problem, occupancy=occupancy)

        others = [name for name in final if name != camera and recipe.scoring.other_cameras]
        students: dict[str | int, Weights] = {
            name: final[name].weights for name in [camera, *others]
        }
        students.update(enumerate(each[camera] for each in by_round))
        card = self._card(camera)
        found = scoring.detect_with_each(self.base, card, students, reference)
        scores = {
            key: reference.score(boxes, recipe.student.min_score) for key, boxes in found.items()
        }
        oracle_boxes, oracle_scores = self._oracle_on(camera, reference)

        frame = reference.busiest_frame()
        picture = scoring.side_by_side(
            frame, oracle_boxes.get(frame), found[camera][frame], card.view, recipe
        )
        write_atomically(run.picture_file(camera), encode_jpeg(picture, quality=80))
        if self.setup.reference == "ground truth" and self._lacks_true_boxes(camera):
            return CameraResult(problem=problem, occupancy=occupancy, agreement=scores[camera])
        return CameraResult(
            problem=problem,
            test_frames=len(reference.answers),
            student=scores[camera],
            with_slots=self._score_mended(analyser, found[camera], reference),
            oracle=oracle_scores,
            occupancy=occupancy,
            by_round=[scores[index] for index in range(len(by_round))],
            other_students={name: scores[name] for name in others},
        )

    def score_start(self, camera: str) -> Scores | None:
        reference = self._reference(camera)
        found = scoring.detect_with_each(self.base, self._card(camera), {camera: {}}, reference)[
            camera
        ]
        return reference.score(found, self.setup.recipe.student.min_score)

    def _card(self, camera: str) -> StudentCard:
        unfitted = with_given_settings(UNFITTED, self.setup.recipe)
        return self.base.card(self.views.get(camera, unfitted))

    def _lacks_true_boxes(self, camera: str) -> bool:
        return not scoring.has_true_boxes(self.setup.dataset, camera)

    def _reference(self, camera: str) -> ReferenceBoxes:
        setup = self.setup
        if self.oracle and self._lacks_true_boxes(camera):
            store, view = LabelStore(label_folder(), self.oracle), self._card(camera).view
            return scoring.reference_from_oracle(setup.dataset, camera, store, view, setup.recipe)
        return scoring.reference_from_truth(setup.dataset, camera)

    def _analyser(self, camera: str, student: Student, run: RunFolder) -> FrameAnalyser:
        """Also writes what `predict` needs of the camera's frames: its slots and its usual view."""
        recipe, dataset, report = self.setup.recipe, self.setup.dataset, student.report
        truth, split = dataset.truth(camera), dataset.cameras[camera]
        if usual := ViewReference.learn(split.train):
            usual.write(run.view_reference_file(camera))
        if slots := truth.slots:
            cars = {name: np.array(box, np.float32) for name, box in report.cars.items()}
            slots = replace(slots, cars={**slots.cars, **cars})
            write_slots(file := run.slots_file(camera), slots)
            remember_view(read_slots(file), split.train, run.views(camera))
        networks = self.base.with_weights(student.weights)
        return FrameAnalyser(
            networks.predictor(self._card(camera).view),
            recipe.student,
            slots,
            classifier=networks.classifier() if report.has_classifier else None,
            reference=usual,
            problem=report.problem,
        )

    def _score_mended(
        self, analyser: FrameAnalyser, found: Mapping[Path, Detections], reference: ReferenceBoxes
    ) -> Scores | None:
        if not (analyser.slots and analyser.classifier):
            return None
        mended = {
            frame: analyser.look(read_frame(frame), MIN_SCORE, found=boxes).boxes
            for frame, boxes in found.items()
        }
        return reference.score(mended, self.setup.recipe.student.min_score)

    def _oracle_on(
        self, camera: str, reference: ReferenceBoxes
    ) -> tuple[Mapping[Path, Detections], Scores | None]:
        view = self._card(camera).view
        if self._lacks_true_boxes(camera):
            return reference.answers, None
        if not (self.oracle and self.setup.recipe.scoring.oracle):
            return {}, None
        store = LabelStore(label_folder(), self.oracle)
        found = {frame: store.labels(frame, view, single_pass=True) for frame in reference.answers}
        return found, reference.score(found, view.min_score)


@contextmanager
def open_evaluator(
    setup: Setup, recipe_with_oracle: Recipe, views: Mapping[str, CameraView]
) -> Iterator[Evaluator]:
    base = SplitStudent(*setup.start, choose_device(setup.recipe.training.device))
    is_labelled = all(scoring.has_true_boxes(setup.dataset, name) for name in setup.dataset.cameras)
    needs_oracle = setup.recipe.scoring.oracle or not is_labelled
    with connect(recipe_with_oracle) if needs_oracle else nullcontext() as oracle:
        yield Evaluator(setup, base, oracle, views)


def score_occupancy(
    analyser: FrameAnalyser, truth: Truth, frames: Sequence[Path]
) -> Occupancy | None:
    """None if no frame has labels. Unknown counts as wrong, but for a nearly black frame's."""
    own, pairs = analyser.slots, []
    for frame in filter(truth.occupancy.__contains__, frames):
        try:
            pixels = read_frame(frame)
        except UnreadableFrameError as error:
            log.warning("Skipped a frame for the slots. %s", error)
            continue
        drawn = truth.slots_in(frame)
        analyser.slots = drawn.with_cars_of(own) if drawn and own else own
        states: States = analyser.look(pixels).slots or {}
        if np.median(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[::4, ::4]) < NIGHT_LEVEL:
            states = {name: state for name, state in states.items() if state is not None}
        pairs.append((truth.occupancy[frame], states))
    return evaluate_occupancy(pairs)
