"""A board's students by version. One small file says which runs, so a swap is atomic."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel, model_validator

from parkfed.analyser import FrameAnalyser
from parkfed.config.recipe import StudentConfig
from parkfed.errors import ParkfedError
from parkfed.protocol.reports import StudentVersion
from parkfed.slots.classifier import SlotClassifier
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.files import write_atomically
from parkfed.student.loading import load_predictor
from parkfed.student.spec import StudentCard

_KEPT_STUDENTS, _KEPT_VERSIONS = 5, 20
_HELD = "But the camera was rolled back, and waits for `parkfed rollback --release`."


class StoredStudent(BaseModel):
    version: StudentVersion
    card: StudentCard
    config: StudentConfig
    base_digest: str


class Index(BaseModel):
    versions: list[StudentVersion] = []
    """Promoted or not, oldest first."""
    stack: list[StoredStudent] = []
    """The running student is the last, and a rollback uncovers the one before."""
    held: bool = False
    """Since a rollback, no new student is promoted until the operator releases this one."""

    @model_validator(mode="after")
    def _hold_an_earlier_releases_rollback(self) -> Self:
        if "held" not in self.model_fields_set and (running := self.running):
            self.held = any(v.promoted and v.number > running.version.number for v in self.versions)
        return self

    @property
    def running(self) -> StoredStudent | None:
        return self.stack[-1] if self.stack else None

    @property
    def next_number(self) -> int:
        return self.versions[-1].number + 1 if self.versions else 1


class StudentStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index = folder / "index.json"

    def index(self) -> Index:
        return (
            Index.model_validate_json(self._index.read_bytes()) if self._index.exists() else Index()
        )

    def student_file(self, number: int) -> Path:
        return self._folder / str(number) / "student.pt"

    def trained_file(self, number: int) -> Path:
        return self._folder / str(number) / "trained.safetensors"

    def exports(self, number: int) -> Path:
        return self._folder / str(number) / "exports"

    def classifier_file(self, number: int) -> Path:
        return self._folder / str(number) / "slot-classifier.safetensors"

    def slots_file(self, number: int) -> Path:
        """The slots that it was trained with, for where their cars stand."""
        return self._folder / str(number) / "slots.json"

    def view_reference_file(self, number: int) -> Path:
        return self._folder / str(number) / "reference.safetensors"

    def analyser(
        self, student: StoredStudent, runtime: str = "auto", slots: Slots | None = None
    ) -> FrameAnalyser:
        number = student.version.number
        file, exports = self.student_file(number), self.exports(number)
        classifier, reference = self.classifier_file(number), self.view_reference_file(number)
        if slots and (own := self.slots_file(number)).exists():
            slots = slots.with_cars_of(read_slots(own))
        return FrameAnalyser(
            load_predictor(file, student.card, exports, runtime, lanes=1),
            student.config,
            slots,
            classifier=SlotClassifier.read(classifier) if classifier.exists() else None,
            reference=ViewReference.read(reference) if reference.exists() else None,
        )

    def record(self, student: StoredStudent) -> None:
        """Note its verdict and, if it is promoted, run it. A hold overrules the verdict."""

        def change(index: Index) -> None:
            if index.held and student.version.promoted:  # here, since a rollback may come mid-run
                verdict = f"{student.version.verdict} {_HELD}"
                overruled = {"promoted": False, "verdict": verdict}
                student.version = student.version.model_copy(update=overruled)
            index.versions = [*index.versions, student.version][-_KEPT_VERSIONS:]
            if student.version.promoted:
                index.stack = [*index.stack, student][-_KEPT_STUDENTS:]

        kept = {str(each.version.number) for each in self._update(change).stack}
        for folder in self._folder.iterdir():
            if folder.is_dir() and folder.name not in kept:
                shutil.rmtree(folder)

    def roll_back(self) -> int:
        """Returns the version that now runs, and is held."""

        def change(index: Index) -> None:
            if len(index.stack) < 2:
                raise ParkfedError("This camera has no earlier student to go back to.")
            index.stack.pop()
            index.held = True

        return self._update(change).stack[-1].version.number

    def release(self) -> int:
        """Returns the version that runs until a later run's student does as well."""

        def change(index: Index) -> None:
            if not index.held:
                raise ParkfedError("This camera was not rolled back, or is released already.")
            index.held = False

        return self._update(change).stack[-1].version.number

    def _update(self, change: Callable[[Index], None]) -> Index:
        with FileLock(self._folder / ".lock"):
            change(index := self.index())
            write_atomically(self._index, index.model_dump_json(indent=1))
        return index
