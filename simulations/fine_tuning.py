"""Fine-tunes an Ultralytics teacher on human labels, with the loop that trains the students."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor

from parkfed.clients.training.crops import Examples, box_loss
from parkfed.clients.training.distillation import Optimiser, Term, distil, learning_rates
from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe, StudentConfig
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.hardware import choose_device
from parkfed.media.frames import find_frames
from parkfed.progress import progress
from parkfed.simulations.datasets.exports import exported_split
from parkfed.storage.labels import Classes, read_labels
from parkfed.student.checkpoints import save_network
from parkfed.student.network import build_network, set_weights
from parkfed.student.spec import StudentSpec
from parkfed.student.split import SplitStudent
from parkfed.student.starting import Role, starting_student
from parkfed.weights import Weights

log = logging.getLogger(__name__)

_TEACHER = Role("teacher", "--teacher-start", "--teacher-architecture")
_STRIDE = 32


@dataclass(frozen=True)
class FineTuning:
    """Whatever is left out, the recipe decides: its teacher, and its students' schedule."""

    start: str | None = None
    architecture: str | None = None
    epochs: float | None = None


def read_training_sets(folders: Sequence[Path], classes: Classes) -> Examples:
    """The labelled pictures of COCO or YOLO sets, without their validation and test splits."""
    examples: dict[Path, Detections] = {}
    for folder in folders:
        if not folder.is_dir():
            raise ParkfedError(f"{folder} is not a folder. Name an unpacked COCO or YOLO set.")
        labels = read_labels(folder, exported_split(folder, find_frames(folder)).train, classes)
        if not any(labels.values()):
            raise ParkfedError(
                f"{folder} has no training picture with boxes. Name a COCO or YOLO set. "
                "Its validation and test folders are not read."
            )
        examples |= labels
    return examples


def fine_tune(recipe: Recipe, tuning: FineTuning, examples: Examples, file: Path) -> None:
    """Write a new checkpoint whose classes are the recipe's. The backbone stays as it was."""
    _require_new_checkpoint(file)
    file.parent.mkdir(parents=True, exist_ok=True)  # so that a bad path fails before training
    if tuning.epochs is not None:
        recipe = changed(recipe, {"training.epochs": tuning.epochs, "federation.rounds": 1})
    spec, weights = _starting_teacher(recipe, tuning)
    network = build_network(spec).eval()
    set_weights(network, weights | _train(spec, weights, examples, recipe))
    _require_new_checkpoint(file)  # hours may have passed
    save_network(network, spec.image_size, file)
    log.info("Saved the teacher as %s", file)


def _require_new_checkpoint(file: Path) -> None:
    if file.suffix != ".pt":
        raise ParkfedError(f"The oracle knows a checkpoint by its ending. End {file} with .pt.")
    if file.exists():
        raise ParkfedError(
            f"{file} exists. Save under another name, or serve it with --set oracle.teacher={file}."
        )


def _starting_teacher(recipe: Recipe, tuning: FineTuning) -> tuple[StudentSpec, Weights]:
    start = tuning.start or recipe.oracle.teacher
    if not start.lower().endswith((".pt", ".safetensors")) and start != "none":
        raise ParkfedError(
            f"Only an Ultralytics teacher can be fine-tuned, and {start} is not one. "
            "Name one with --teacher-start, such as yolov5xu.pt."
        )
    config = StudentConfig(
        weights=start,
        architecture=tuning.architecture,
        head_width=None,
        frozen_layers="backbone",
        image_size=math.ceil(recipe.oracle.image_size / _STRIDE) * _STRIDE,
    )
    return starting_student(config, list(recipe.classes), recipe.seed, _TEACHER)


def _train(spec: StudentSpec, weights: Weights, examples: Examples, recipe: Recipe) -> Weights:
    config, rounds = recipe.training, recipe.federation.rounds
    teacher = SplitStudent(spec, weights, choose_device(config.device))
    rates = [
        rate
        for number in range(1, rounds + 1)
        for rate in learning_rates(config, len(examples), number, rounds)
    ]
    optimiser = Optimiser(teacher.parameters(), config.weight_decay, moments={})
    log.info("Fine-tuning the teacher on %d pictures, in %d steps", len(examples), len(rates))
    with progress("Fine-tuning", len(rates)) as advance:
        next_loss = box_loss(teacher, examples, config, np.random.default_rng(recipe.seed))

        def counted_loss() -> Tensor:
            advance()
            return next_loss()

        loss = distil(teacher, [Term(1, counted_loss)], rates, optimiser, config)
    if not math.isfinite(loss):
        raise ParkfedError("Fine-tuning diverged. Lower training.learning_rate.")
    return teacher.trained_weights()
