"""One run's report."""

from parkfed.orchestrator.charts.curves import curve_chart
from parkfed.orchestrator.charts.losses import loss_curves
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.report.page import Card, Section, Table, write_page
from parkfed.simulations.report.sections import (
    incident_section,
    matrix_section,
    picture_section,
    progress_section,
)
from parkfed.simulations.scoring.summary import Summary
from parkfed.simulations.scoring.tables import (
    CAMERA_HEADER,
    OCCUPANCY_HEADER,
    PROBLEM_HEADER,
    PROBLEM_TITLE,
    camera_rows,
    costs,
    occupancy_rows,
    problem_rows,
    score_title,
)
from parkfed.tables import counted, figure


def write_run_report(run: RunFolder, summary: Summary) -> None:
    runs = {summary.strategy: [summary]}
    scores = Table(CAMERA_HEADER, camera_rows(summary), text_columns=2)
    sections = [
        _problem_section(summary),
        Section("Scores by camera", f"Costs: {costs(summary)}.", table=scores),
        _occupancy_section(summary),
        incident_section(runs),
        _loss_section(summary),
        progress_section(runs),
        matrix_section(runs),
        picture_section(run, summary.strategy, summary.cameras),
    ]
    size = f"{counted(len(summary.cameras), 'camera')}, {counted(len(summary.rounds), 'round')}"
    subtitle = f"{score_title(summary, run.recipe())}. {size}, seed {summary.seed}."
    write_page(run.report_file, f"A run of {summary.strategy}", subtitle, _cards(summary), sections)


def _cards(summary: Summary) -> list[Card]:
    models = {"Students": summary.student, "Oracle": summary.oracle}
    frames = counted(sum(each.test_frames for each in summary.cameras.values()), "test frame")
    labelled = counted(sum(summary.preparation.labelled_frames.values()), "frame")
    steps = counted(sum(record.steps for record in summary.rounds), "training step")
    return [
        *(
            Card(name, f"{figure(scores.map50)} mAP50", f"The cameras' mean, on {frames}")
            for name, scores in models.items()
            if scores
        ),
        Card("Labelled by the oracle", labelled, f"Used for {steps}"),
    ]


def _problem_section(summary: Summary) -> Section | None:
    table = Table(PROBLEM_HEADER, rows := problem_rows(summary), text_columns=2)
    return Section(PROBLEM_TITLE, "Their slots are unknown.", table=table) if rows else None


def _occupancy_section(summary: Summary) -> Section | None:
    rows = occupancy_rows(summary)
    lead = (
        "The share of states that are right, of parked cars that are called free, and of states "
        "that are unknown; and by how many cars a frame's count is off."
    )
    return Section("Slots by camera", lead, table=Table(OCCUPANCY_HEADER, rows)) if rows else None


def _loss_section(summary: Summary) -> Section | None:
    curves = loss_curves(summary.rounds)
    if not curves[0].points:
        return None
    chart = curve_chart("Loss against rounds", "Rounds", curves, height=240)
    return Section("Training loss", "The mean, with each camera in grey.", charts=[chart])
