"""A new student replaces the running one only if it does at least as well on held-out frames."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from clients.board.agreement import agreement
from clients.board.shelf import Shelf, Shelved
from clients.workspace import Plan
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.fleet.reports import StudentVersion
from parkfed.frames import read_frame
from parkfed.metrics import Case
from parkfed.student.export import Original, export_checked
from parkfed.student.formats import FORMATS
from parkfed.student.network import write_students
from parkfed.tensor_files import write_tensors
from parkfed.weights import Weights, select

log = logging.getLogger(__name__)

MIN_AGREEMENT = 0.5  # or a first student, or one that follows a blinded one, could be anything
MIN_BOXES = 3  # on an empty car park, a student that sees nothing would do perfectly

Exam = Mapping[Path, Detections]


def consider(shelf: Shelf, plan: Plan, weights: Weights, exam: Exam, run: str) -> StudentVersion:
    """Nothing changes for whoever is watching until the last step."""
    index = shelf.index()
    number = index.next_number
    card = write_students(plan.blueprint, weights, {shelf.student_file(number): {}})
    write_tensors(shelf.trained_file(number), select(weights, plan.blueprint.is_trained))
    draft = StudentVersion(
        number=number, created=datetime.now(UTC), run=run, promoted=False, agreement=0, verdict=""
    )
    new = Shelved(
        version=draft, card=card, config=plan.recipe.student, base_digest=plan.base_digest
    )

    score = _score(shelf, new, exam)
    running = index.running
    # Class ids mean nothing across a change of classes.
    is_rival = running and running.card.class_names == card.class_names
    rival_score = _score(shelf, running, exam) if running and is_rival else None
    promoted, verdict = judge(score, rival_score, sum(map(len, exam.values())))
    new.version = draft.model_copy(
        update={"promoted": promoted, "agreement": score, "verdict": verdict}
    )
    if promoted:
        _export(shelf, new, list(exam))
    shelf.record(new)
    return new.version


def judge(score: float, rival_score: float | None, boxes: int) -> tuple[bool, str]:
    if boxes < MIN_BOXES:
        return False, f"The held-out frames have {boxes} boxes, too few to judge by."
    if score < MIN_AGREEMENT:
        return False, f"It agrees at {score:.2f}, under {MIN_AGREEMENT}."
    if rival_score is None:
        return True, f"It agrees at {score:.2f}, and has no rival."
    return score >= rival_score, f"It agrees at {score:.3f}, and its rival at {rival_score:.3f}."


def _score(shelf: Shelf, student: Shelved, exam: Exam) -> float:
    spotter = shelf.spotter(student, "torch")  # both in the same runtime
    cases = [Case(boxes, spotter.look(read_frame(frame)).boxes) for frame, boxes in exam.items()]
    return agreement(cases)


def _export(shelf: Shelf, student: Shelved, frames: list[Path]) -> None:
    """Done here, so that the process that watches need not load torch to convert it."""
    number = student.version.number
    original = Original(shelf.student_file(number), student.card, student.config.min_score)
    if format := next((name for name, each in FORMATS.items() if each.is_installed), None):
        try:
            export_checked(original, format, frames, shelf.exports(number) / format, int8=False)
        except ParkfedError as error:
            log.warning("Not exported to %s. %s", format, error)
