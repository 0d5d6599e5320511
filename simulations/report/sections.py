"""The sections that both reports have. To them, a run is one strategy with one seed."""

import base64
from collections import defaultdict
from collections.abc import Iterable

from parkfed.orchestrator.charts.curves import curve_chart
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.report.curves import COSTS, Runs, accuracy_curves
from parkfed.simulations.report.matrix import Matrix
from parkfed.simulations.report.page import Heatmap, Section, Table

MAX_PICTURES = 12
MAX_INCIDENTS = 50


def progress_section(runs: Runs) -> Section:
    title = "Progress by round"
    curves = {cost: accuracy_curves(runs, cost) for cost in COSTS}
    drawn = [curve for curve in curves["Rounds"] if curve.points]
    if not drawn:
        return Section(title, "No round was scored. Curves need scoring.every_round=true.")
    lead = "Mean mAP50 on the students' own cameras after each round, against the cost so far."
    charts = [curve_chart(f"mAP50 against {c.lower()}", c, each) for c, each in curves.items()]
    if len(runs) == 1:
        return Section(title, lead, charts=charts)
    return Section(title, f"{lead} Point at a name to single it out.", drawn, charts)


def matrix_section(runs: Runs) -> Section:
    title = "Camera by camera"
    matrices = [
        Matrix.of(strategy, seeds)
        for strategy, seeds in runs.items()
        if any(summary.other_cameras_map50 is not None for summary in seeds)
    ]
    if not matrices:
        return Section(title, "The matrix needs two cameras and scoring.other_cameras=true.")
    figures = [value for matrix in matrices for value in matrix.figures()]
    palest, darkest = round(min(figures), 2), round(max(figures), 2)
    lead = (
        "mAP50 of each camera's student (rows) on each camera's test frames (columns), with its "
        f"own camera outlined. The shades run from {palest:.2f} to {darkest:.2f}."
    )
    return Section(title, lead, heatmap=Heatmap(matrices, palest, darkest))


def incident_section(runs: Runs) -> Section | None:
    """What happened in several runs is listed once."""
    places: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for strategy, seeds in runs.items():
        for summary in seeds:
            rounds = defaultdict(list)
            for record in summary.rounds:
                for camera, reason in record.left_out.items():
                    rounds[f"{camera} left out", reason].append(str(record.number))
            for incident, numbers in rounds.items():
                places[incident].append(f"{', '.join(numbers)} ({strategy}, seed {summary.seed})")
            for reason in summary.preparation.skipped_frames:
                places["Frame skipped", reason] = []
    if not places:
        return None
    rows = [[*incident, "; ".join(where) or "-"] for incident, where in places.items()]
    rows.sort(key=lambda row: row[2] == "-")  # many bad frames must not hide a camera
    lead = f"Training went on without these.{_cut(len(rows), MAX_INCIDENTS)}"
    table = Table(["What", "Why", "Rounds"], rows[:MAX_INCIDENTS], text_columns=3)
    return Section("Cameras left out and frames skipped", lead, table=table)


def picture_section(run: RunFolder, strategy: str, cameras: Iterable[str]) -> Section | None:
    files = [(camera, file) for camera in cameras if (file := run.picture_file(camera)).is_file()]
    if not files:
        return None
    pictures = [
        (camera, f"data:image/jpeg;base64,{base64.b64encode(file.read_bytes()).decode()}")
        for camera, file in files[:MAX_PICTURES]
    ]
    lead = (
        f"Each camera's busiest test frame, with the boxes of its {strategy} student and, where "
        f"the oracle was asked, the oracle's on the left.{_cut(len(files), MAX_PICTURES)}"
    )
    return Section("Oracle and student", lead, pictures=pictures)


def _cut(count: int, limit: int) -> str:
    return f" The first {limit} of {count} are shown." if count > limit else ""
