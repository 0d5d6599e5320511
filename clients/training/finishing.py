"""After the last round: a camera fits its student to its own slots, and checks that it has learned.

The student labels frames that the oracle never saw. Those show where each slot's cars stand, and
teach the classifier this camera's outlines, which the fleet's average knows only in part.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from parkfed.analyser import FrameAnalyser
from parkfed.clients.labelling.targets import SlotTargets
from parkfed.clients.training.distillation import Optimiser, Term, cosine_rates, distil
from parkfed.clients.training.slot_crops import slot_loss
from parkfed.clients.training.workspace import Plan
from parkfed.detections import Detections
from parkfed.media.frames import Pixels, UnreadableFrameError, evenly_spaced, read_frame, size_wh_of
from parkfed.metrics import Case, agreement
from parkfed.slots.classifier import SlotClassifier
from parkfed.slots.fitting import fit_slots
from parkfed.slots.outlines import Slots
from parkfed.student.split import SplitStudent
from parkfed.weights import flatten

MIN_BOXES = 3  # on an empty car park, a student that sees nothing would do perfectly
_MIN_AGREEMENT = 0.4
_CHECKED_FRAMES = 3
_STEPS, _BATCH_SIZE, _LEARNING_RATE = 150, 64, 3e-3


@dataclass(frozen=True)
class Finished:
    student: SplitStudent
    slots: Slots | None
    """With where their cars stand."""
    problem: str | None
    """Why the student is useless, if it is."""
    classifier: SlotClassifier | None = None
    """None if this camera had nothing to teach it."""


def finish(
    student: SplitStudent,
    plan: Plan,
    labels: Mapping[Path, Detections],
    slots: Slots | None,
    frames: Sequence[Path],
    rng: Generator,
) -> Finished:
    """`labels` are the boxes that it was taught, and `frames` all that it may train on."""
    if problem := _problem_of(student, plan, labels, has_slots=bool(slots)):
        return Finished(student, slots, problem)
    is_taught = any(targets.outlines for targets in plan.slot_labels.values())
    classifier = student.classifier() if is_taught else None
    predictor, config = student.predictor(plan.view), plan.recipe.student
    own_labels = {}
    if slots:
        unlabelled = [frame for frame in frames if frame not in plan.slot_labels] or frames
        spaced = evenly_spaced(unlabelled, config.slot_frames)
        seen = {
            frame: (size_wh_of(each), predictor.detect(each)) for frame, each in _readable(spaced)
        }
        slots = fit_slots(slots, seen.values()) if seen else slots
        analyser = FrameAnalyser(predictor, config, slots, classifier=classifier)
        for frame, pixels in _readable(seen if classifier else ()):
            own_labels[frame] = _own_labels(analyser, pixels, seen[frame][1])

    if loss := slot_loss(student, own_labels | plan.slot_labels, plan.view_of, rng, _BATCH_SIZE):
        training = plan.recipe.training
        optimiser = Optimiser(student.parameters(), training.weight_decay, moments={})
        rates = cosine_rates(_LEARNING_RATE, (np.arange(_STEPS) + 0.5) / _STEPS)
        distil(student, [Term(1, loss)], rates, optimiser, training)
        classifier = student.classifier()
    if classifier and not np.isfinite(flatten(classifier.weights)).all():
        return Finished(
            student, slots, "Its slot classifier diverged. Lower training.learning_rate."
        )
    return Finished(student, slots, None, classifier)


def _problem_of(
    student: SplitStudent, plan: Plan, labels: Mapping[Path, Detections], *, has_slots: bool
) -> str | None:
    if sum(map(len, labels.values())) < MIN_BOXES:
        cure = "" if has_slots else " If it looks straight down, give it a slot file."
        return f"The oracle found no vehicles to learn from. Give it busier frames.{cure}"
    if plan.view.teacher_is_blind and not has_slots:
        return "The oracle's detector cannot read this view. Give the camera a slot file."
    busiest = sorted(labels, key=lambda frame: -len(labels[frame]))[:_CHECKED_FRAMES]
    min_score = plan.recipe.student.min_score
    cases = [
        Case(labels[frame], student.predictor(plan.view_of(frame)).detect(pixels, min_score))
        for frame, pixels in _readable(busiest)
    ]
    if (score := agreement(cases) or 0) >= _MIN_AGREEMENT:
        return None
    cure = (
        "Lower federation.privacy.noise_multiplier."
        if plan.recipe.federation.privacy
        else "Train for more steps, or at a lower training.learning_rate."
    )
    return f"Its student agrees with its own labels at only {score:.2f}. {cure}"


def _own_labels(analyser: FrameAnalyser, pixels: Pixels, boxes: Detections) -> SlotTargets:
    result = analyser.look(pixels, found=boxes)
    if not (analyser.slots and result.slots and result.confidence):
        return SlotTargets()
    outlines, seen = analyser.slots.outlines_in(size_wh_of(pixels)), result.confidence
    taken = [chance if result.slots[name] else 1 - chance for name, chance in seen.items()]
    return SlotTargets.of([outlines[name] for name in seen], logit(taken))


def _readable(frames: Iterable[Path]) -> Iterator[tuple[Path, Pixels]]:
    for frame in frames:
        with suppress(UnreadableFrameError):
            yield frame, read_frame(frame)
