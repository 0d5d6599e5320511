"""A board's students by version. One small file says which runs, so a swap is atomic."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from parkfed.analyser import FrameAnalyser
from parkfed.config.recipe import StudentConfig
from parkfed.errors import ParkfedError
from parkfed.protocol.reports import StudentVersion
from parkfed.storage.files import write_atomically
from parkfed.student.loading import load_predictor
from parkfed.student.spec import StudentCard

_KEPT_STUDENTS, _KEPT_VERSIONS = 5, 20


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

    def analyser(self, student: StoredStudent, runtime: str = "auto") -> FrameAnalyser:
        number = student.version.number
        file, exports = self.student_file(number), self.exports(number)
        return FrameAnalyser(
            load_predictor(file, student.card, exports, runtime, lanes=1), student.config, None
        )

    def record(self, student: StoredStudent) -> None:
        """Note its verdict and, if it is promoted, run it."""

        def change(index: Index) -> None:
            index.versions = [*index.versions, student.version][-_KEPT_VERSIONS:]
            if student.version.promoted:
                index.stack = [*index.stack, student][-_KEPT_STUDENTS:]

        kept = {str(each.version.number) for each in self._update(change).stack}
        for folder in self._folder.iterdir():
            if folder.is_dir() and folder.name not in kept:
                shutil.rmtree(folder)

    def roll_back(self) -> int:
        """Returns the version that now runs."""

        def change(index: Index) -> None:
            if len(index.stack) < 2:
                raise ParkfedError("This camera has no earlier student to go back to.")
            index.stack.pop()

        return self._update(change).stack[-1].version.number

    def _update(self, change: Callable[[Index], None]) -> Index:
        with FileLock(self._folder / ".lock"):
            change(index := self.index())
            write_atomically(self._index, index.model_dump_json(indent=1))
        return index
