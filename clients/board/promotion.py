"""A new student replaces the running one only if it does at least as well on held-out frames."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from parkfed.clients.board.student_store import StoredStudent, StudentStore
from parkfed.clients.training.workspace import Plan
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import read_frame
from parkfed.metrics import Case, agreement
from parkfed.protocol.reports import StudentVersion
from parkfed.storage.tensor_files import write_tensors
from parkfed.student.export import Original, export_checked
from parkfed.student.network import write_students
from parkfed.student.runtimes import FORMATS
from parkfed.weights import Weights, select

log = logging.getLogger(__name__)

MIN_AGREEMENT = 0.5  # or a first student, or one that follows a blinded one, could be anything
MIN_BOXES = 3  # on an empty car park, a student that sees nothing would do perfectly

ReferenceBoxes = Mapping[Path, Detections]


def consider(
    students: StudentStore, plan: Plan, weights: Weights, reference: ReferenceBoxes, run: str
) -> StudentVersion:
    """Nothing changes for whoever is watching until the last step."""
    index = students.index()
    number = index.next_number
    spec = plan.spec.model_copy(update={"image_size": plan.view.image_size or plan.spec.image_size})
    card = write_students(spec, weights, {students.student_file(number): {}}).fitted_to(plan.view)
    write_tensors(students.trained_file(number), select(weights, plan.spec.is_trained))
    draft = StudentVersion(
        number=number, created=datetime.now(UTC), run=run, promoted=False, agreement=0, verdict=""
    )
    new = StoredStudent(
        version=draft, card=card, config=plan.recipe.student, base_digest=plan.base_digest
    )

    score = _score(students, new, reference)
    running = index.running
    # Class ids mean nothing across a change of classes.
    is_rival = running and running.card.class_names == card.class_names
    rival_score = _score(students, running, reference) if running and is_rival else None
    promoted, verdict = judge(score, rival_score, sum(map(len, reference.values())))
    new.version = draft.model_copy(
        update={"promoted": promoted, "agreement": score, "verdict": verdict}
    )
    if promoted:
        _export(students, new, list(reference))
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


def _score(students: StudentStore, student: StoredStudent, reference: ReferenceBoxes) -> float:
    analyser = students.analyser(student, "torch")  # both in the same runtime
    cases = [
        Case(boxes, analyser.look(read_frame(frame)).boxes) for frame, boxes in reference.items()
    ]
    return agreement(cases)


def _export(students: StudentStore, student: StoredStudent, frames: list[Path]) -> None:
    """Done here, so that the process that watches need not load torch to convert it."""
    number = student.version.number
    original = Original(students.student_file(number), student.card, student.config.min_score)
    if format := next((name for name, each in FORMATS.items() if each.is_installed), None):
        try:
            export_checked(original, format, frames, students.exports(number) / format, int8=False)
        except ParkfedError as error:
            log.warning("Not exported to %s. %s", format, error)
