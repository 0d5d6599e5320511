"""A chart of strategies, ranked, with their spread."""

from collections.abc import Sequence

from markupsafe import Markup

from parkfed.orchestrator.charts.curves import FOOT, TOP, Pen, foot
from parkfed.orchestrator.charts.svg import INK, RULE, Axis, drawing, element, heading, line, text
from parkfed.simulations.comparison.results import Spread, Standing

RANKING_WIDTH = 640

_ROW = 24
_LONGEST_NAME = 24


def ranking_height(strategies: int) -> int:
    return TOP + _ROW * strategies + FOOT


def ranking_chart(standings: Sequence[Standing], height: int) -> Markup:
    """Each name has its pen beside it, so the chart is a legend too."""
    panels = {
        "Own camera": [each.map50 for each in standings],
        "Other cameras": [each.other_cameras_map50 for each in standings],
    }
    bottom = height - FOOT
    rows = [TOP + (bottom - TOP) * (row + 0.5) / len(standings) for row in range(len(standings))]
    parts = []
    for number, (standing, y) in enumerate(zip(standings, rows, strict=True)):
        parts.append(Pen(number).draw([(0, y), (24, y)]))
        parts.append(text(_shortened(standing.strategy), 32, y, fill=INK))
    for left, (title, spreads) in zip((206, 438), panels.items(), strict=True):
        ends = [end for spread in spreads if spread for end in _ends(spread)]
        across = Axis.covering(ends, 0, 184)  # a shared scale would hide the spread
        panel = [heading(title), *foot(across, bottom, "mAP50")]
        panel += [line([(x, TOP), (x, bottom)], stroke=RULE) for x in across.labels()]
        for number, (spread, y) in enumerate(zip(spreads, rows, strict=True)):
            panel.append(line([(across.start, y), (across.end, y)], stroke=RULE, opacity=0.5))
            panel += _whisker(spread, Pen(number), across, y) if spread else []
        parts.append(element("g", *panel, transform=f"translate({left})"))
    return drawing("Ranking by mAP50", RANKING_WIDTH, height, *parts, class_="wide")


def _whisker(spread: Spread, pen: Pen, across: Axis, y: float) -> list[Markup]:
    bar = line([(across.pixel(end), y) for end in _ends(spread)], stroke=pen.colour, stroke_width=2)
    return [bar, pen.dot(across.pixel(spread.mean), y, radius=3.5)]


def _ends(spread: Spread) -> tuple[float, float]:
    deviation = spread.deviation or 0
    return spread.mean - deviation, spread.mean + deviation


def _shortened(name: str) -> str:
    """Variants of a strategy differ at the end, so the middle goes."""
    kept = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: kept - 1]}…{name[-kept:]}"
