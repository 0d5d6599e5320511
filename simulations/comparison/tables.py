"""A comparison's tables, for the terminal and the report."""

from rich.table import Table

from parkfed.tables import figure, plain_table
from simulations.comparison.results import Comparison
from simulations.report.plot import spread_note
from simulations.tables import score_title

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
