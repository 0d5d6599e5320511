"""The tables that commands end with."""

from rich.console import Group

from parkfed.config.recipe import Recipe
from parkfed.metrics import Scores
from parkfed.simulations.scoring.summary import CameraResult, Summary
from parkfed.tables import figure, plain_table

METRIC_TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "monitored_map50": "Monitored",
}


def score_title(summary: Summary, recipe: Recipe) -> str:
    if summary.scored_against == "oracle":
        return "Agreement with the oracle on held-out frames (not accuracy)"
    if recipe.data.kind == "rendered":
        return "Scores on the rendered car park (not accuracy on real frames)"
    if recipe.data.kind == "cnrpark" and recipe.data.split == "frame":
        return "Accuracy on test frames from the same days as the training frames"
    return "Accuracy on the test frames"


def camera_rows(summary: Summary) -> list[list[str]]:
    def row(camera: str, model: str, scores: Scores | None) -> list[str]:
        return [camera, model, *(figure(getattr(scores, name, None)) for name in METRIC_TITLES)]

    rows = []
    mean = CameraResult(
        student=summary.student, oracle=summary.oracle, with_slots=summary.with_slots
    )
    for name, each in [*summary.cameras.items(), ("mean", mean)]:
        models = {"oracle": each.oracle, "student": each.student, "with slots": each.with_slots}
        models["vs. oracle"] = each.agreement
        scored = [model for model, scores in models.items() if scores] or ["student"]
        rows += [row("" if n else name, model, models[model]) for n, model in enumerate(scored)]
    return rows


CAMERA_HEADER = ["Camera", "Model", *METRIC_TITLES.values()]


def occupancy_rows(summary: Summary) -> list[list[str]]:
    """Empty if no test frame has slot labels."""
    results = [(name, result.occupancy) for name, result in summary.cameras.items()]
    return [
        [
            name,
            *map(_per_cent, (each.accuracy, each.falsely_free, each.unknown)),
            f"{each.count_error:.2f}",
            str(each.frames),
        ]
        for name, each in [*results, ("mean", summary.occupancy)]
        if each
    ]


OCCUPANCY_HEADER = ["Camera", "Occupancy", "Falsely free", "Unknown", "Count error", "Frames"]


def _per_cent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def problem_rows(summary: Summary) -> list[list[str]]:
    return [list(pair) for pair in summary.problems.items()]


PROBLEM_TITLE, PROBLEM_HEADER = "Cameras that have not learned", ["Camera", "Why"]


def costs(summary: Summary) -> str:
    stages = ", ".join(f"{stage} {seconds:.0f} s" for stage, seconds in summary.seconds.items())
    privacy = "" if summary.epsilon is None else f"; epsilon {summary.epsilon:.1f}"
    megabytes = summary.bytes_sent / 1e6
    return f"{stages}; {summary.oracle_calls} oracle calls; {megabytes:.1f} MB sent{privacy}"


def run_table(summary: Summary, recipe: Recipe) -> Group:
    """The boxes' scores, and below them the slots'. Side by side they would not fit 80 columns."""
    title = f"{score_title(summary, recipe)}: {summary.strategy}"
    tables = [plain_table(title, CAMERA_HEADER, camera_rows(summary), costs(summary))]
    if rows := occupancy_rows(summary):
        tables.append(plain_table("Slots on the test frames", OCCUPANCY_HEADER, rows))
    if rows := problem_rows(summary):
        tables.append(plain_table(PROBLEM_TITLE, PROBLEM_HEADER, rows, text_columns=2))
    return Group(*tables)
