"""Examines the students on each camera's test frames."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from parkfed.analyser import FrameAnalyser
from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.view_fitting import with_given_settings
from parkfed.clients.watching.alignment import remember_view
from parkfed.config.recipe import Recipe, StudentConfig
from parkfed.detections import Detections, Floats
from parkfed.hardware import choose_device
from parkfed.media.frames import (
    Pixels,
    UnreadableFrameError,
    encode_jpeg,
    evenly_spaced,
    read_frame,
    size_wh_of,
)
from parkfed.metrics import Occupancy, Scores, evaluate_occupancy
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.protocol.oracle.client import OracleClient, connect
from parkfed.simulations.runtime.cameras import label_folder
from parkfed.simulations.runtime.setup import Setup
from parkfed.simulations.scoring import boxes as scoring
from parkfed.simulations.scoring.boxes import ReferenceBoxes
from parkfed.simulations.scoring.summary import CameraResult
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.fitting import fit_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.files import write_atomically
from parkfed.student.predictor import Predictor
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

    def examine(
        self, camera: str, final: Students, by_round: Sequence[Students], run: RunFolder
    ) -> CameraResult:
        """Score a camera, and write its slots and its picture."""
        recipe, reference = self.setup.recipe, self._reference(camera)
        occupancy = self._examine_slots(camera, final[camera], run)
        if not reference.answers:
            return CameraResult(occupancy=occupancy)

        others = [name for name in final if name != camera and recipe.scoring.other_cameras]
        students: dict[str | int, Weights] = {name: final[name] for name in [camera, *others]}
        students.update(enumerate(each[camera] for each in by_round))
        card = self._card(camera)
        found = scoring.detect_with_each(self.base, card, students, reference)
        scores = {
            key: reference.mark(boxes, recipe.student.min_score) for key, boxes in found.items()
        }
        oracle_boxes, oracle_scores = self._oracle_on(reference, card.view)

        frame = reference.busiest_frame()
        picture = scoring.side_by_side(
            frame, oracle_boxes.get(frame), found[camera][frame], card.view, recipe
        )
        write_atomically(run.picture_file(camera), encode_jpeg(picture, quality=80))
        return CameraResult(
            test_frames=len(reference.answers),
            student=scores[camera],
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
        return reference.mark(found, self.setup.recipe.student.min_score)

    def _card(self, camera: str) -> StudentCard:
        spec = self.base.spec
        card = StudentCard(
            class_names=spec.class_names, image_size=spec.image_size, stride=self.base.stride
        )
        unfitted = with_given_settings(UNFITTED, self.setup.recipe)
        return card.fitted_to(self.views.get(camera, unfitted))

    def _reference(self, camera: str) -> ReferenceBoxes:
        setup = self.setup
        if self.oracle and setup.reference == "oracle":
            store = LabelStore(label_folder(), self.oracle)
            return scoring.reference_from_oracle(
                setup.dataset, camera, store, self._card(camera).view
            )
        return scoring.reference_from_truth(setup.dataset, camera)

    def _examine_slots(self, camera: str, weights: Weights, run: RunFolder) -> Occupancy | None:
        recipe, dataset = self.setup.recipe, self.setup.dataset
        truth, split = dataset.truth(camera), dataset.cameras[camera]
        if not truth.slots:
            return None
        predictor = _predictor_of(self.base.with_weights(weights), self._card(camera))
        slots = fitted_slots(predictor, recipe.student, truth.slots, split.train)
        write_slots(file := run.slots_file(camera), slots)
        remember_view(read_slots(file), split.train, run.views(camera))
        if not recipe.scoring.occupancy:
            return None
        labels = {frame: truth.occupancy[frame] for frame in split.test if frame in truth.occupancy}
        return score_occupancy(predictor, recipe.student, slots, labels)

    def _oracle_on(
        self, reference: ReferenceBoxes, view: CameraView
    ) -> tuple[Mapping[Path, Detections], Scores | None]:
        if self.setup.reference == "oracle":
            return reference.answers, None
        if not self.oracle:
            return {}, None
        store = LabelStore(label_folder(), self.oracle)
        found = {frame: store.labels(frame, view, single_pass=True) for frame in reference.answers}
        return found, reference.mark(found, view.min_score)


@contextmanager
def open_evaluator(
    setup: Setup, recipe_with_oracle: Recipe, views: Mapping[str, CameraView]
) -> Iterator[Evaluator]:
    base = SplitStudent(*setup.start, choose_device(setup.recipe.training.device))
    needs_oracle = setup.recipe.scoring.oracle or setup.reference == "oracle"
    with connect(recipe_with_oracle) if needs_oracle else nullcontext() as oracle:
        yield Evaluator(setup, base, oracle, views)


def fitted_slots(
    predictor: Predictor, config: StudentConfig, slots: Slots, training_frames: Sequence[Path]
) -> Slots:
    if not config.slot_frames:
        return slots
    frames = evenly_spaced(training_frames, config.slot_frames)
    seen = ((size_wh_of(pixels), predictor.detect(pixels)) for _, pixels in _readable(frames))
    return fit_slots(slots, seen, config)


def score_occupancy(
    predictor: Predictor,
    config: StudentConfig,
    slots: Slots,
    labels: Mapping[Path, Mapping[str, bool]],
) -> Occupancy | None:
    """None if there are no labels."""
    analyser = FrameAnalyser(predictor, config, slots)
    found = ((frame, analyser.look(pixels).slots or {}) for frame, pixels in _readable(labels))
    return evaluate_occupancy(
        (labels[frame], {name: taken for name, taken in states.items() if taken is not None})
        for frame, states in found
    )


def _readable(frames: Iterable[Path]) -> Iterator[tuple[Path, Pixels]]:
    for frame in frames:
        try:
            yield frame, read_frame(frame)
        except UnreadableFrameError as error:
            log.warning("Skipped a frame for the slots. %s", error)


def _predictor_of(student: SplitStudent, card: StudentCard) -> Predictor:
    def run(letterboxed: Pixels) -> Floats:
        return student.rows(student.features(letterboxed[None]))

    return Predictor(card, lambda _: run)
