"""A comparison's report."""

from pathlib import Path

from parkfed.orchestrator.charts.curves import Curve, Pen, curve_chart
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.comparison.results import Comparison
from parkfed.simulations.comparison.tables import (
    JOINING_HEADER,
    RANKING_HEADER,
    joining_rows,
    ranking_rows,
)
from parkfed.simulations.report.answers import answers
from parkfed.simulations.report.curves import ranked_runs
from parkfed.simulations.report.page import Section, Table, write_page
from parkfed.simulations.report.plot import main_figure, spread_note
from parkfed.simulations.report.ranking import ranking_chart, ranking_height
from parkfed.simulations.report.sections import (
    incident_section,
    matrix_section,
    picture_section,
    progress_section,
)
from parkfed.simulations.scoring.tables import score_title
from parkfed.storage.files import write_atomically
from parkfed.tables import counted, figure


def write_comparison_report(path: Path, comparison: Comparison, best_run: RunFolder) -> None:
    """Also writes `plot.svg` beside it. The pictures come from `best_run`."""
    runs = ranked_runs(comparison)
    best, seeds = next(iter(runs.items()))
    first = seeds[0]
    sections = [
        _ranking_section(comparison, len(seeds)),
        incident_section(runs),
        progress_section(runs),
        _joining_section(comparison),
        matrix_section(runs),
        picture_section(best_run, best, first.cameras),
    ]
    size = f"{counted(len(first.cameras), 'camera')}, means over {counted(len(seeds), 'seed')}"
    subtitle = f"{score_title(first, comparison.recipe)}. {size}."
    write_page(path, "Strategies compared", subtitle, answers(comparison), sections)
    write_atomically(path.with_name("plot.svg"), main_figure(comparison))


def _ranking_section(comparison: Comparison, seeds: int) -> Section:
    lead = (
        f"Best first, by mAP50 on each student's own camera. {spread_note(seeds)} The other "
        "cameras are in the same fleet, so a shared model has learnt from them too."
    )
    if "pooled" in comparison.runs:
        lead += " pooled trains on all frames in one place: it is a reference, and cannot win."
    chart = ranking_chart(comparison.ranking(), ranking_height(len(comparison.runs)))
    table = Table(RANKING_HEADER, ranking_rows(comparison))
    return Section("Ranking", lead, charts=[chart], table=table)


def _joining_section(comparison: Comparison) -> Section | None:
    joining = comparison.joining()
    if not joining:
        return None
    cameras = counted(len({each.camera for each in comparison.newcomers}), "camera")
    seeds = counted(len({each.seed for each in comparison.newcomers}), "seed")
    lead = (
        f"A {comparison.fleet_strategy} fleet is trained without one camera, which then trains by "
        f"itself, from the fleet's student or alone. Mean mAP50 over {cameras} and {seeds}."
    )
    if (neighbours := comparison.neighbours_map50()) is not None:
        lead += f" Its neighbours' local students, as they are, reach {figure(neighbours)}."
    x_title, *starts = JOINING_HEADER
    curves = [
        Curve(start, [(labels, pair[index]) for labels, pair in joining.items()], Pen(index))
        for index, start in enumerate(starts)
    ]
    chart = curve_chart("mAP50 against labels", x_title, curves, height=240)
    table = Table(JOINING_HEADER, joining_rows(comparison))
    return Section("A new camera joins", lead, curves, [chart], table)
