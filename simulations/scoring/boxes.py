"""Scores students on a camera's test frames, against ground truth or else against the oracle."""

import hashlib
import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.targets import make_targets
from parkfed.config.recipe import Recipe
from parkfed.detections import Detections, Floats
from parkfed.errors import ParkfedError
from parkfed.media.drawing import ORACLE_COLOUR, STUDENT_COLOUR, draw_panel
from parkfed.media.frames import (
    Pixels,
    UnreadableFrameError,
    evenly_spaced,
    read_frame,
    read_size_wh,
    size_wh_of,
)
from parkfed.metrics import Case, Scores, evaluate
from parkfed.simulations.datasets.dataset import Dataset
from parkfed.simulations.scoring.summary import Reference
from parkfed.slots.outlines import Slots
from parkfed.student.predictor import decode_rows, input_for
from parkfed.student.spec import StudentCard
from parkfed.student.split import SplitStudent
from parkfed.view import CameraView
from parkfed.weights import Weights, flatten

log = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)

MAX_AGREEMENT_FRAMES = 12  # a camera; each costs an oracle call


@dataclass(frozen=True)
class ReferenceBoxes:
    """A camera's test frames, with the right answers."""

    answers: Mapping[Path, Detections]
    slots: Slots | None

    def score(self, found: Mapping[Path, Detections], min_score: float) -> Scores | None:
        cases = [
            Case(truth, found[frame], self._slot_centres_xy(frame))
            for frame, truth in self.answers.items()
        ]
        return evaluate(cases, min_score)

    def _slot_centres_xy(self, frame: Path) -> Floats | None:
        try:
            return self.slots.centres_xy(read_size_wh(frame)) if self.slots else None
        except ParkfedError as error:  # the other scores are still good
            log.warning("%s gets no monitored score. %s", frame, error)
            return None

    def busiest_frame(self) -> Path:
        return max(self.answers, key=lambda frame: len(self.answers[frame]))


def has_true_boxes(dataset: Dataset, camera: str) -> bool:
    return not dataset.truth(camera).boxes.keys().isdisjoint(dataset.cameras[camera].test)


def reference_of(dataset: Dataset) -> Reference:
    is_labelled = any(has_true_boxes(dataset, camera) for camera in dataset.cameras)
    return "ground truth" if is_labelled else "oracle"


def reference_from_truth(dataset: Dataset, camera: str) -> ReferenceBoxes:
    truth = dataset.truth(camera)
    frames = [f for f in dataset.cameras[camera].test if f in truth.boxes and _is_readable(f)]
    return ReferenceBoxes({frame: truth.boxes[frame] for frame in frames}, truth.slots)


def reference_from_oracle(
    dataset: Dataset, camera: str, store: LabelStore, view: CameraView, recipe: Recipe
) -> ReferenceBoxes:
    """Where its detector is blind, the slots that the oracle calls taken stand in for boxes."""
    held_out, slots = dataset.cameras[camera].test, dataset.truth(camera).slots
    frames = filter(_is_readable, evenly_spaced(held_out, MAX_AGREEMENT_FRAMES))
    labels = {frame: store.labels(frame, view) for frame in frames}
    if view.teacher_is_blind:
        return ReferenceBoxes(make_targets(labels, view, slots, store, recipe).boxes, slots)
    return ReferenceBoxes({f: boxes.above(view.min_score) for f, boxes in labels.items()}, slots)


def detect_with_each(
    base: SplitStudent,
    card: StudentCard,
    students: Mapping[Key, Weights],
    reference: ReferenceBoxes,
) -> dict[Key, dict[Path, Detections]]:
    """Each student's boxes on each frame. The frozen layers, and equal students, run once."""
    digests = {key: hashlib.sha256(flatten(w).data).digest() for key, w in students.items()}
    distinct = {digests[key]: weights for key, weights in students.items()}
    networks = {digest: base.with_weights(weights) for digest, weights in distinct.items()}
    found: dict[bytes, dict[Path, Detections]] = {digest: {} for digest in networks}
    for frame in reference.answers:
        pixels = read_frame(frame)
        features = base.features(input_for(card, pixels)[None])
        for digest, network in networks.items():
            found[digest][frame] = decode_rows(network.rows(features), size_wh_of(pixels), card)
    return {key: found[digest] for key, digest in digests.items()}


def side_by_side(
    frame: Path, oracle: Detections | None, student: Detections, view: CameraView, recipe: Recipe
) -> Pixels:
    pixels = read_frame(frame)
    panels = [
        draw_panel(pixels, student.above(recipe.student.min_score), "student", STUDENT_COLOUR)
    ]
    if oracle is not None:
        boxes = oracle.above(view.min_score)
        panels.insert(0, draw_panel(pixels, boxes, "oracle", ORACLE_COLOUR))
    return np.hstack(panels)


def _is_readable(frame: Path) -> bool:
    try:
        read_frame(frame)
    except UnreadableFrameError as error:
        log.warning("Skipped a test frame. %s", error)
        return False
    return True
