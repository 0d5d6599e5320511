"""Writes a run's students as checkpoints that plain Ultralytics loads."""

from collections.abc import Mapping

from parkfed.orchestrator.run_folder import RunFolder
from parkfed.storage.files import write_atomically
from parkfed.strategies.base import Strategy, shared_tensors
from parkfed.student.network import write_students
from parkfed.student.spec import StudentSpec
from parkfed.weights import Weights, weighted_mean


def save_students(
    run: RunFolder,
    start: tuple[StudentSpec, Weights],
    strategy: Strategy,
    students: Mapping[str, Weights],
) -> None:
    """Where the cameras shared anything, their mean is saved too, for a camera that joins later."""
    files = {run.student_file(camera): student for camera, student in students.items()}
    if students and shared_tensors(strategy, *start):
        files[run.fleet_student_file] = weighted_mean([*students.values()], [1] * len(students))
    write_atomically(run.card_file, write_students(*start, files).model_dump_json())
