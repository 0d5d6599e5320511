"""A new student replaces the running one only if it does at least as well on held-out frames."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from parkfed.clients.board.student_store import StoredStudent, StudentStore
from parkfed.clients.labelling.targets import Targets
from parkfed.clients.training.finishing import MIN_BOXES, Finished
from parkfed.clients.training.workspace import Plan
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_frame
from parkfed.metrics import Case, agreement
from parkfed.protocol.reports import StudentVersion
from parkfed.slots.files import write_slots
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.tensor_files import write_tensors
from parkfed.student.export import Original, export_checked
from parkfed.student.network import write_students
from parkfed.student.runtimes import FORMATS
from parkfed.student.spec import StudentCard
from parkfed.weights import Weights, select

log = logging.getLogger(__name__)

MIN_AGREEMENT = 0.5  # or a first student, or one that follows a blinded one, could be anything
_MIN_SLOTS = 5  # of a state, to judge by


@dataclass(frozen=True)
class Candidate:
    plan: Plan
    weights: Weights
    """Of the whole student, frozen or not."""
    finished: Finished
    reference: ViewReference | None
    drawn_slots: Slots | None = None
    """As in the slot file, where `finished` has them after any turns."""


def consider(
    students: StudentStore, candidate: Candidate, held_out: Targets, run: str
) -> StudentVersion:
    """Nothing changes for whoever is watching until the last step."""
    index, plan, slots = students.index(), candidate.plan, candidate.finished.slots
    number = index.next_number
    card = _write(students, number, candidate)
    draft = StudentVersion(
        number=number, created=datetime.now(UTC), run=run, promoted=False, agreement=0, verdict=""
    )
    new = StoredStudent(
        version=draft, card=card, config=plan.recipe.student, base_digest=plan.base_digest
    )

    score = _score(students, new, held_out, slots)
    running = index.running
    # Class ids mean nothing across a change of classes.
    is_rival = running and running.card.class_names == card.class_names
    rival_score = _score(students, running, held_out, slots) if running and is_rival else None
    promoted, verdict = judge(score, rival_score, sum(map(len, held_out.boxes.values())))
    if problem := candidate.finished.problem:
        promoted, verdict = False, problem
    new.version = draft.model_copy(
        update={"promoted": promoted, "agreement": score, "verdict": verdict}
    )
    if promoted:
        _export(students, new, list(held_out.boxes))
    students.record(new)
    return new.version


def judge(score: float, rival_score: float | None, boxes: int) -> tuple[bool, str]:
    if boxes < MIN_BOXES:
        return False, f"The held-out frames have {boxes} boxes, too few to judge by."
    if score < MIN_AGREEMENT:
        return False, f"It agrees at {score:.2f}, under {MIN_AGREEMENT}."
    if rival_score is None:
        return True, f"It agrees at {score:.2f}, and has no rival."
    return score >= rival_score, f"It agrees at {score:.3f}, and its rival at {rival_score:.3f}."


def _write(students: StudentStore, number: int, candidate: Candidate) -> StudentCard:
    plan, weights, finished = candidate.plan, candidate.weights, candidate.finished
    spec = plan.spec.model_copy(update={"image_size": plan.view.image_size or plan.spec.image_size})
    card = write_students(spec, weights, {students.student_file(number): {}})
    write_tensors(students.trained_file(number), select(weights, spec.is_trained))
    if finished.classifier:
        finished.classifier.write(students.classifier_file(number))
    if finished.slots:
        drawn = candidate.drawn_slots or finished.slots  # by which its cars are looked up
        cars = {name: box for name, box in finished.slots.cars.items() if name in drawn.outlines}
        write_slots(students.slots_file(number), replace(drawn, cars=cars))
    if candidate.reference:
        candidate.reference.write(students.view_reference_file(number))
    return card.fitted_to(plan.view)


def _score(
    students: StudentStore, student: StoredStudent, held_out: Targets, slots: Slots | None
) -> float:
    """The F1 of its boxes, times the share that it gets right of the free or the taken slots.

    The worse of the two counts, as a full car park would flatter one that calls all slots taken.
    """
    analyser = students.analyser(student, "torch", slots)  # both in the same runtime
    cases, results = [], {}
    for frame, true_boxes in held_out.boxes.items():
        # The detector's own boxes, since a good classifier would fill in for a dead detector.
        found = analyser.predictor.detect(pixels := read_frame(frame))
        cases.append(Case(true_boxes, found.above(student.config.min_score)))
        results[frame] = analyser.look(pixels, found=found)
    pairs = [
        (is_taken, (results[frame].slots or {}).get(name))
        for frame, targets in held_out.slots.items()
        for name, is_taken in targets.sure_states().items()
    ]
    by_state = [[said == state for true, said in pairs if true == state] for state in (False, True)]
    recalls = [fmean(right) for right in by_state if len(right) >= _MIN_SLOTS]
    return (agreement(cases) or 0) * min(recalls, default=1)


def _export(students: StudentStore, student: StoredStudent, frames: list[Path]) -> None:
    """Done here, so that the process that watches need not load torch to convert it."""
    number = student.version.number
    original = Original(students.student_file(number), student.card, student.config.min_score)
    if format := next((name for name, each in FORMATS.items() if each.is_installed), None):
        try:
            export_checked(original, format, frames, students.exports(number) / format, int8=False)
        except ParkfedError as error:
            log.warning("Not exported to %s. %s", format, error)
