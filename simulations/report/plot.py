"""A comparison's main figure, as an SVG file of its own."""

from parkfed.orchestrator.charts.curves import CURVES_WIDTH, curve_chart
from parkfed.orchestrator.charts.svg import drawing, element, text
from parkfed.simulations.comparison.results import Comparison
from parkfed.simulations.report.curves import accuracy_curves, ranked_runs
from parkfed.simulations.report.ranking import RANKING_WIDTH, ranking_chart, ranking_height
from parkfed.simulations.scoring.tables import score_title

_MARGIN = 20
_LEAST_ROWS = 7  # the curves need the height


def main_figure(comparison: Comparison) -> str:
    """The ranking on own and other cameras, beside mAP50 against rounds."""
    runs = ranked_runs(comparison)
    seeds = next(iter(runs.values()))
    panel_height = ranking_height(max(len(runs), _LEAST_ROWS))
    ranking = ranking_chart(comparison.ranking(), panel_height)
    curves = accuracy_curves(runs, "Rounds")
    progress = curve_chart("Own camera, by round", "Rounds", curves, panel_height)
    caption = f"{score_title(seeds[0], comparison.recipe)}. {spread_note(len(seeds))}"
    width, height = RANKING_WIDTH + CURVES_WIDTH + 3 * _MARGIN, panel_height + 3 * _MARGIN
    figure = drawing(
        "Strategies compared by mAP50",
        width,
        height,
        element("rect", width=width, height=height, fill="white"),
        element("g", ranking, transform=f"translate({_MARGIN} {_MARGIN})"),
        element("g", progress, transform=f"translate({RANKING_WIDTH + 2 * _MARGIN} {_MARGIN})"),
        text(caption, _MARGIN, height - _MARGIN),
        xmlns="http://www.w3.org/2000/svg",
    )
    return f"{figure}\n"


def spread_note(seeds: int) -> str:
    if seeds == 1:
        return "One seed, so the spread is unknown."
    return f"Mean and standard deviation over {seeds} seeds."
