"""A comparison as CSV: one row for each student on each camera."""

from collections.abc import Iterator

from parkfed.metrics import Scores
from parkfed.spreadsheets import csv_pieces
from simulations.comparison.results import Comparison


def to_csv(comparison: Comparison) -> bytes:
    return b"".join(csv_pieces(_rows(comparison)))


def _rows(comparison: Comparison) -> Iterator[list[object]]:
    yield ["strategy", "seed", "student_of", "tested_on", *Scores.model_fields]
    for strategy, runs in comparison.runs.items():
        for run in runs:
            for camera, result in run.cameras.items():
                for owner, scores in ({camera: result.student} | result.other_students).items():
                    if scores:
                        yield [strategy, run.seed, owner, camera, *scores.model_dump().values()]
