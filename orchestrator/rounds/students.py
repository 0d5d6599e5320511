"""Writes a run's students as checkpoints that plain Ultralytics loads."""

from collections.abc import Mapping
from pathlib import Path

from parkfed.orchestrator.run_folder import RunCard, RunFolder
from parkfed.storage.files import write_atomically
from parkfed.strategies.base import Strategy, shared_tensors
from parkfed.student.network import write_students
from parkfed.student.spec import StudentSpec
from parkfed.view import UNFITTED, CameraView
from parkfed.weights import Weights, weighted_mean


def save_students(
    run: RunFolder,
    start: tuple[StudentSpec, Weights],
    strategy: Strategy,
    students: Mapping[str, Weights],
    views: Mapping[str, CameraView],
) -> None:
    """Where the cameras shared anything, their mean is saved too, for a camera that joins later."""
    spec, weights = start
    fitted = {camera: views.get(camera, UNFITTED) for camera in students}
    # A checkpoint names its input size, for those who load it in Ultralytics.
    by_size: dict[int, dict[Path, Weights]] = {}
    for camera, view in fitted.items():
        files = by_size.setdefault(view.image_size or spec.image_size, {})
        files[run.student_file(camera)] = students[camera]
    unfitted = by_size.pop(spec.image_size, {})
    if students and shared_tensors(strategy, spec, weights):
        unfitted[run.fleet_student_file] = weighted_mean([*students.values()], [1] * len(students))
    for size, files in by_size.items():
        write_students(spec.model_copy(update={"image_size": size}), weights, files)
    card = RunCard(**dict(write_students(spec, weights, unfitted)), views=fitted)
    write_atomically(run.card_file, card.model_dump_json())
