"""A run's `summary.json`."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from pydantic import BaseModel, computed_field

from parkfed.errors import ParkfedError
from parkfed.metrics import Occupancy, Scores, mean_occupancy, mean_scores
from parkfed.orchestrator.rounds.history import Preparation, RoundRecord
from parkfed.orchestrator.run_folder import FORMAT_VERSION, RunFolder

Reference = Literal["ground truth", "oracle"]


class CameraResult(BaseModel):
    problem: str | None = None
    """Why its student is useless, if it has not learned."""
    test_frames: int = 0
    agreement: Scores | None = None
    """With the oracle, for a camera without the human boxes that the others are scored on."""
    student: Scores | None = None
    """Of its detector alone."""
    with_slots: Scores | None = None
    """Of the boxes as `predict` gives them, mended by the slots' states."""
    oracle: Scores | None = None
    """One pass of the teacher, at its own default size."""
    occupancy: Occupancy | None = None
    """The student's, on the test frames that have slot labels."""
    by_round: list[Scores | None] = []
    other_students: dict[str, Scores | None] = {}
    """The other cameras' students, on this camera's test frames."""


class Summary(BaseModel):
    """A finished run's scores by camera, and what it cost."""

    format_version: int = FORMAT_VERSION
    strategy: str
    seed: int
    scored_against: Reference
    """Against the oracle, the figures are agreement with it and not accuracy."""
    cameras: dict[str, CameraResult]
    seconds: dict[str, float]
    """By stage."""
    preparation: Preparation
    rounds: list[RoundRecord]
    scoring_oracle_calls: int
    epsilon: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def student(self) -> Scores | None:
        """The mean over the cameras."""
        return mean_scores(result.student for result in self.cameras.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def with_slots(self) -> Scores | None:
        return mean_scores(result.with_slots for result in self.cameras.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def oracle(self) -> Scores | None:
        return mean_scores(result.oracle for result in self.cameras.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def occupancy(self) -> Occupancy | None:
        return mean_occupancy(result.occupancy for result in self.cameras.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def oracle_calls(self) -> int:
        """For training. Frames whose labels were already stored cost none."""
        return self.preparation.oracle_calls

    @computed_field  # type: ignore[prop-decorator]
    @property
    def bytes_sent(self) -> int:
        """In the rounds, both ways."""
        return sum(record.bytes_down + record.bytes_up for record in self.rounds)

    @property
    def problems(self) -> dict[str, str]:
        """For each camera that has not learned, why."""
        return {name: each.problem for name, each in self.cameras.items() if each.problem}

    @property
    def other_cameras_map50(self) -> float | None:
        """The students' mean on the cameras that are not their own."""
        return mean_map50(s for r in self.cameras.values() for s in r.other_students.values())

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        if not run.summary_file.exists():
            raise ParkfedError(f"{run.path} has not finished. Continue it with --resume.")
        return cls.model_validate_json(run.summary_file.read_bytes())


def mean_map50(scores: Iterable[Scores | None]) -> float | None:
    figures = [each.map50 for each in scores if each]
    return fmean(figures) if figures else None


def read_summary(run: Path | str) -> Summary:
    """What `simulate` returned when it wrote the folder `run`."""
    return Summary.read(RunFolder.open(Path(run)))
