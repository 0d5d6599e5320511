"""Writes a run's students as checkpoints that plain Ultralytics loads."""

from collections.abc import Mapping

from orchestrator.run_folder import RunFolder
from parkfed.files import write_atomically
from parkfed.student.blueprint import Blueprint
from parkfed.student.checkpoints import save_network
from parkfed.student.network import build_network, set_weights
from parkfed.student.runtimes import StudentCard
from parkfed.weights import Weights, weighted_mean
from strategies.base import Strategy, shared_tensors


def save_students(
    run: RunFolder,
    start: tuple[Blueprint, Weights],
    strategy: Strategy,
    students: Mapping[str, Weights],
) -> None:
    """Where the cameras shared anything, their mean is saved too, for a camera that joins later."""
    blueprint, weights = start
    files = {run.student_file(camera): student for camera, student in students.items()}
    if shared_tensors(strategy, *start):
        files[run.fleet_student_file] = weighted_mean([*students.values()], [1] * len(students))
    network = build_network(blueprint).eval()
    set_weights(network, weights)
    for file, student in files.items():
        set_weights(network, student)
        save_network(network, blueprint.image_size, file)
    card = StudentCard(
        class_names=blueprint.class_names,
        image_size=blueprint.image_size,
        stride=int(network.stride.max()),
    )
    write_atomically(run.card_file, card.model_dump_json())
