"""A simulated camera's slots: fitted to its student, and scored as `predict` gives them."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from parkfed.config import StudentConfig
from parkfed.detections import Floats
from parkfed.frames import Pixels, UnreadableFrameError, evenly_spaced, read_frame, size_wh_of
from parkfed.metrics import Occupancy, evaluate_occupancy
from parkfed.slot_fitting import fit_slots
from parkfed.slots import Slots
from parkfed.spotter import Spotter
from parkfed.student.predictor import Predictor
from parkfed.student.runtimes import StudentCard
from parkfed.student.split import SplitStudent

log = logging.getLogger(__name__)


def fitted_slots(
    student: SplitStudent, config: StudentConfig, slots: Slots, training_frames: Sequence[Path]
) -> Slots:
    if not config.slot_frames:
        return slots
    predictor, frames = _predictor_of(student), evenly_spaced(training_frames, config.slot_frames)
    seen = ((size_wh_of(pixels), predictor.detect(pixels)) for _, pixels in _readable(frames))
    return fit_slots(slots, seen, config)


def score_occupancy(
    student: SplitStudent,
    config: StudentConfig,
    slots: Slots,
    labels: Mapping[Path, Mapping[str, bool]],
) -> Occupancy | None:
    """None if there are no labels."""
    spotter = Spotter(_predictor_of(student), config, slots)
    return evaluate_occupancy(
        [(labels[frame], spotter.look(pixels).slots or {}) for frame, pixels in _readable(labels)]
    )


def _readable(frames: Iterable[Path]) -> Iterator[tuple[Path, Pixels]]:
    for frame in frames:
        try:
            yield frame, read_frame(frame)
        except UnreadableFrameError as error:
            log.warning("Skipped a frame for the slots. %s", error)


def _predictor_of(student: SplitStudent) -> Predictor:
    def run(letterboxed: Pixels) -> Floats:
        return student.rows(student.features(letterboxed[None]))

    card = StudentCard(
        class_names=student.blueprint.class_names,
        image_size=student.blueprint.image_size,
        stride=student.stride,
    )
    return Predictor(card, lambda _: run)
