"""Scores a student's slot states, as `predict` gives them, against a dataset's slot labels."""

import logging
from collections.abc import Sequence
from pathlib import Path

from parkfed.config import StudentConfig
from parkfed.detections import Floats
from parkfed.frames import Pixels, UnreadableFrameError, read_frame
from parkfed.metrics import Occupancy, evaluate_occupancy
from parkfed.spotter import Spotter
from parkfed.student.predictor import Predictor
from parkfed.student.runtimes import StudentCard
from parkfed.student.split import SplitStudent
from simulations.datasets.dataset import Truth

log = logging.getLogger(__name__)


def score_occupancy(
    student: SplitStudent, config: StudentConfig, truth: Truth, frames: Sequence[Path]
) -> Occupancy | None:
    """None if none of the frames has slot labels."""
    if not truth.slots:
        return None
    spotter = Spotter(_predictor_of(student), config, truth.slots)
    states = []
    for frame in filter(truth.occupancy.__contains__, frames):
        try:
            states.append((truth.occupancy[frame], spotter.look(read_frame(frame)).slots or {}))
        except UnreadableFrameError as error:
            log.warning("Skipped a frame with slot labels. %s", error)
    return evaluate_occupancy(states)


def _predictor_of(student: SplitStudent) -> Predictor:
    def run(letterboxed: Pixels) -> Floats:
        return student.rows(student.features(letterboxed[None]))

    card = StudentCard(
        class_names=student.blueprint.class_names,
        image_size=student.blueprint.image_size,
        stride=student.stride,
    )
    return Predictor(card, lambda _: run)
