"""The folder that holds a run: its recipe, its state while it lasts, and its results."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from parkfed.config.loading import load_recipe, to_yaml
from parkfed.config.recipe import Recipe
from parkfed.errors import ParkfedError
from parkfed.orchestrator.rounds.history import History
from parkfed.storage.files import check_marker, exclusively, write_atomically
from parkfed.student.spec import StudentCard
from parkfed.view import UNFITTED, CameraView

FORMAT_VERSION = 1
_MARKER = "run.json"
_FREE_TO_CHANGE = {"oracle": {"address", "timeout"}, "federation": {"round_timeout"}}


class RunCard(StudentCard):
    """What a run's students have in common, and each camera's view."""

    views: dict[str, CameraView] = Field(default_factory=dict)
    problems: dict[str, str] = Field(default_factory=dict)
    """Why a student is useless, for each camera that has not learned."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def start(cls, path: Path, recipe: Recipe, *, resume: bool = False) -> Self:
        """A new run, or with `resume` the one that is there. One that got nowhere is replaced."""
        run = cls(path.resolve())
        if not (path / _MARKER).exists():
            if path.exists() and (path.is_file() or any(path.iterdir())):
                raise ParkfedError(f"{path} exists and is not a run. Choose another --out.")
        elif cls.open(path).checkpoint_file.exists() or run.card_file.exists():
            if not resume:
                raise ParkfedError(f"{path} holds a run. Add --resume, or choose another --out.")
            if key := run.changed_setting(recipe):
                raise ParkfedError(
                    f"{path} was started with another {key}. "
                    "Resume it with the same settings, or choose another --out."
                )
        write_atomically(run.path / _MARKER, json.dumps({"format_version": FORMAT_VERSION}))
        with run.in_use():
            write_atomically(run.recipe_file, to_yaml(recipe))
        return run

    @classmethod
    def open(cls, path: Path) -> Self:
        refusal = f"{path} is not a run. Name a folder that a run wrote."
        check_marker(path / _MARKER, FORMAT_VERSION, refusal)
        return cls(path.resolve())

    def in_use(self) -> AbstractContextManager[None]:
        refusal = f"Another process is running {self.path}. Wait for it."
        return exclusively(self.path / ".lock", refusal)

    def recipe(self) -> Recipe:
        return load_recipe(self.recipe_file)

    def changed_setting(self, recipe: Recipe) -> str | None:
        """The first in which `recipe` would give another result than this run's."""
        return _first_difference(
            *(r.model_dump(exclude=_FREE_TO_CHANGE) for r in (self.recipe(), recipe))
        )

    @property
    def recipe_file(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def summary_file(self) -> Path:
        return self.path / "summary.json"

    @property
    def history_file(self) -> Path:
        """A real fleet's rounds so far. A simulation has them in its summary."""
        return self.path / "history.json"

    def history(self) -> History | None:
        file = self.history_file
        return History.model_validate_json(file.read_bytes()) if file.exists() else None

    @property
    def failure_file(self) -> Path:
        return self.state / "failure.txt"

    def failure(self) -> str | None:
        """Why a real fleet's run stopped, until it goes on."""
        return self.failure_file.read_text("utf-8") if self.failure_file.exists() else None

    @property
    def is_finished(self) -> bool:
        return self.card_file.exists() and not self.state.exists()

    @property
    def report_file(self) -> Path:
        return self.path / "report.html"

    @property
    def fleet_student_file(self) -> Path:
        return self.path / "fleet.pt"

    @property
    def state(self) -> Path:
        """What a resume needs. It is removed when the run has finished."""
        return self.path / "state"

    @property
    def checkpoint_file(self) -> Path:
        return self.state / "checkpoint.safetensors"

    def student_file(self, camera: str) -> Path:
        return self.path / "students" / f"{camera}.pt"

    @property
    def card_file(self) -> Path:
        return self.path / "student.json"

    def card(self, camera: str | None = None) -> StudentCard:
        """Of that camera's student, or else of the fleet's."""
        stored = self._run_card()
        common = StudentCard(**stored.model_dump(exclude={"views", "problems"}))
        return common.fitted_to(stored.views.get(camera, UNFITTED)) if camera else common

    def problem(self, camera: str) -> str | None:
        return self._run_card().problems.get(camera)

    def _run_card(self) -> RunCard:
        return RunCard.model_validate_json(self.card_file.read_bytes())

    def classifier_file(self, camera: str) -> Path:
        return self.path / "classifiers" / f"{camera}.safetensors"

    def view_reference_file(self, camera: str) -> Path:
        return self.path / "references" / f"{camera}.safetensors"

    def exports(self, camera: str) -> Path:
        return self.path / "exports" / camera

    def slots_file(self, camera: str) -> Path:
        return self.path / "slots" / f"{camera}.json"

    def views(self, camera: str) -> Path:
        """Edges and landmarks of the views in which its slots and masks were drawn."""
        return self.path / "views" / camera

    def picture_file(self, camera: str) -> Path:
        return self.path / "pictures" / f"{camera}.jpg"

    def trained_student(self, camera: str) -> Path:
        cameras = sorted(file.stem for file in (self.path / "students").glob("*.pt"))
        if not self.card_file.exists():
            raise ParkfedError(f"{self.path} has not finished. Continue it with --resume.")
        if camera not in cameras:
            raise ParkfedError(f"The run has no camera '{camera}'. It has: {', '.join(cameras)}.")
        return self.student_file(camera)


def _first_difference(before: dict[str, Any], after: dict[str, Any]) -> str | None:
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old != new:
            both_sections = isinstance(old, dict) and isinstance(new, dict)
            if not both_sections:
                return key
            if inner := _first_difference(before[key], after[key]):
                return f"{key}.{inner}"
    return None
