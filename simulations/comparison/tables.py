"""A comparison's tables: for the terminal, the report and a spreadsheet."""

from collections.abc import Iterator

from rich.table import Table

from parkfed.metrics import Scores
from parkfed.simulations.comparison.results import Comparison
from parkfed.simulations.report.plot import spread_note
from parkfed.simulations.scoring.tables import score_title
from parkfed.storage.spreadsheets import csv_pieces
from parkfed.tables import figure, plain_table

RANKING_HEADER = ["Strategy", "mAP50", "mAP50-95", "Monitored", "Other cameras", "Seconds", "MB"]
JOINING_HEADER = ["Oracle labels", "From the fleet", "Alone"]


def ranking_rows(comparison: Comparison) -> list[list[str]]:
    rows = []
    for each in comparison.ranking():
        spreads = [each.map50, each.map50_95, each.monitored_map50, each.other_cameras_map50]
        costs = [f"{each.training_seconds:.0f}", f"{each.megabytes_sent:.1f}"]
        rows.append([each.strategy, *(str(spread or "-") for spread in spreads), *costs])
    return rows


def joining_rows(comparison: Comparison) -> list[list[str]]:
    return [[str(labels), *map(figure, pair)] for labels, pair in comparison.joining().items()]


def comparison_tables(comparison: Comparison) -> list[Table]:
    runs = next(iter(comparison.runs.values()))
    title = score_title(runs[0], comparison.recipe)
    note = spread_note(len(runs))
    tables = [plain_table(title, RANKING_HEADER, ranking_rows(comparison), note)]
    if comparison.newcomers:
        title = f"mAP50 of a camera that joins {comparison.fleet_strategy}"
        note = f"Its neighbours' local students: {figure(comparison.neighbours_map50())}"
        tables.append(plain_table(title, JOINING_HEADER, joining_rows(comparison), note))
    return tables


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
