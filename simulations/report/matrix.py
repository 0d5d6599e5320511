"""Every camera's student on every camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from parkfed.simulations.scoring.summary import Summary, mean_map50


@dataclass(frozen=True)
class Matrix:
    strategy: str
    rows: dict[str, list[float | None]]
    """By the camera whose student it is, the mean mAP50 over the seeds on each camera in turn."""

    @classmethod
    def of(cls, strategy: str, seeds: Sequence[Summary]) -> Self:
        columns = [
            [
                summary.cameras[camera].other_students | {camera: summary.cameras[camera].student}
                for summary in seeds
            ]
            for camera in seeds[0].cameras
        ]
        rows = {
            owner: [mean_map50(scores.get(owner) for scores in column) for column in columns]
            for owner in seeds[0].cameras
        }
        return cls(strategy, rows)

    def figures(self) -> list[float]:
        return [value for row in self.rows.values() for value in row if value is not None]
