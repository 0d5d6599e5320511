"""The student that a fleet hands on from run to run."""

from pathlib import Path

from pydantic import BaseModel

from parkfed.config import Recipe
from parkfed.student.blueprint import Blueprint
from parkfed.student.origin import starting_student
from parkfed.tensor_files import read_tensors, write_tensors
from parkfed.weights import Weights

_SHAPING = {"weights", "architecture", "head_width", "frozen_layers", "image_size"}


class _Note(BaseModel):
    blueprint: Blueprint
    origin: str


def load_start(file: Path, recipe: Recipe) -> tuple[Blueprint, Weights]:
    """The stored student, unless the recipe has come to ask for another kind."""
    if file.exists():
        weights, text = read_tensors(file)
        note = _Note.model_validate_json(text)
        if note.origin == _origin(recipe):
            return note.blueprint, weights
    return starting_student(recipe.student, list(recipe.classes), recipe.seed)


def save_start(file: Path, recipe: Recipe, blueprint: Blueprint, weights: Weights) -> None:
    note = _Note(blueprint=blueprint, origin=_origin(recipe))
    write_tensors(file, weights, note.model_dump_json())


def _origin(recipe: Recipe) -> str:
    return recipe.model_dump_json(include={"classes": True, "student": _SHAPING})
