"""A comparison as CSV: one row for each student on each camera."""

import csv
import io

from parkfed.metrics import Scores
from simulations.comparison.results import Comparison

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(comparison: Comparison) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["strategy", "seed", "student_of", "tested_on", *Scores.model_fields])
    for strategy, runs in comparison.runs.items():
        for run in runs:
            for camera, result in run.cameras.items():
                for owner, scores in ({camera: result.student} | result.other_students).items():
                    if scores:
                        names = [_as_text(strategy), run.seed, _as_text(owner), _as_text(camera)]
                        writer.writerow([*names, *scores.model_dump().values()])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _as_text(name: str) -> str:
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name
