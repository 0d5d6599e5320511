"""The student that a fleet hands on from run to run."""

from pathlib import Path

from pydantic import BaseModel, Field

from parkfed.config.recipe import Recipe
from parkfed.storage.tensor_files import read_tensors, write_tensors
from parkfed.student.spec import StudentSpec
from parkfed.student.starting import starting_student, with_slot_classifier
from parkfed.weights import Weights

_SHAPING = {"weights", "architecture", "head_width", "frozen_layers", "image_size"}


class _Note(BaseModel, validate_by_name=True):
    spec: StudentSpec = Field(validation_alias="blueprint")  # its name in format 1
    origin: str


def load_start(file: Path, recipe: Recipe) -> tuple[StudentSpec, Weights]:
    """The stored student, unless the recipe has come to ask for another kind."""
    if file.exists():
        weights, text = read_tensors(file)
        note = _Note.model_validate_json(text)
        if note.origin == _origin(recipe):
            return with_slot_classifier((note.spec, weights), recipe)
    detector = starting_student(recipe.student, list(recipe.classes), recipe.seed)
    return with_slot_classifier(detector, recipe)


def save_start(file: Path, recipe: Recipe, spec: StudentSpec, weights: Weights) -> None:
    note = _Note(spec=spec, origin=_origin(recipe))
    write_tensors(file, weights, note.model_dump_json())


def _origin(recipe: Recipe) -> str:
    student = recipe.student.model_copy(update={"image_size": recipe.student.starting_image_size})
    return recipe.model_copy(update={"student": student}).model_dump_json(
        include={"classes": True, "student": _SHAPING}
    )
