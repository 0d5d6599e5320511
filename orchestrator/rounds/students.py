"""Writes a run's students: detectors that plain Ultralytics loads, and their slot classifiers."""

from collections.abc import Mapping
from pathlib import Path

from parkfed.orchestrator.rounds.screening import Student
from parkfed.orchestrator.run_folder import RunCard, RunFolder
from parkfed.storage.files import write_atomically
from parkfed.student.network import slot_classifier_in, write_students
from parkfed.student.spec import StudentSpec, is_of_slot_classifier
from parkfed.view import UNFITTED, CameraView
from parkfed.weights import Weights, weighted_mean


def save_students(
    run: RunFolder,
    start: tuple[StudentSpec, Weights],
    fleet_model: Weights,
    students: Mapping[str, Student],
    views: Mapping[str, CameraView],
) -> None:
    """Where the cameras shared a detector, it is saved too, for a camera that joins later."""
    spec, weights = start
    fitted = {camera: views.get(camera, UNFITTED) for camera in students}
    for camera, student in students.items():
        if student.report.has_classifier and (classifier := slot_classifier_in(student.weights)):
            classifier.write(run.classifier_file(camera))
    # A checkpoint names its input size, for those who load it in Ultralytics.
    by_size: dict[int, dict[Path, Weights]] = {}
    for camera, view in fitted.items():
        files = by_size.setdefault(view.image_size or spec.image_size, {})
        files[run.student_file(camera)] = students[camera].weights
    unfitted = by_size.pop(spec.image_size, {})
    if students and not all(map(is_of_slot_classifier, fleet_model)):
        # The shared tensors come from the rounds, which screened them, and not from the cameras.
        mean = weighted_mean([each.weights for each in students.values()], [1] * len(students))
        unfitted[run.fleet_student_file] = mean | fleet_model
    for size, files in by_size.items():
        write_students(spec.model_copy(update={"image_size": size}), weights, files)
    problems = {name: s.report.problem for name, s in students.items() if s.report.problem}
    card = RunCard(**dict(write_students(spec, weights, unfitted)), views=fitted, problems=problems)
    write_atomically(run.card_file, card.model_dump_json())
