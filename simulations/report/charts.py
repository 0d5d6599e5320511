"""The two kinds of chart: curves, and a ranking with its spread."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from simulations.comparison.results import Spread, Standing
from simulations.report.svg import INK, RULE, Axis, drawing, element, heading, line, text

CURVES_WIDTH, RANKING_WIDTH, HEIGHT = 380, 640, 320

_COLOURS = ("#0b62a4", "#d55e00", "#009e73", "#8e44ad", "#c99700", "#d6558f", "#3d4654")
_DASHES = ("none", "6 3", "2 3")
_ROW, _TOP, _FOOT = 24, 32, 44
_LONGEST_NAME = 24


@dataclass(frozen=True)
class Pen:
    """Once the colours run out, they repeat with other dashes."""

    number: int

    @property
    def colour(self) -> str:
        return _COLOURS[self.number % len(_COLOURS)]

    def draw(self, points: Sequence[tuple[float, float]]) -> Markup:
        dashes = _DASHES[self.number // len(_COLOURS) % len(_DASHES)]
        return line(points, stroke=self.colour, stroke_width=1.8, stroke_dasharray=dashes)

    def dot(self, x: float, y: float, radius: float = 3) -> Markup:
        return element("circle", cx=x, cy=y, r=radius, fill=self.colour)

    def swatch(self) -> Markup:
        return drawing("line", 24, 10, self.draw([(0, 5), (24, 5)]))


@dataclass(frozen=True)
class Curve:
    name: str
    points: Sequence[tuple[float, float]]
    pen: Pen | None = None
    """Without one, the curve is a faint line in the background."""


def curve_chart(title: str, x_title: str, curves: Sequence[Curve], height: int = HEIGHT) -> Markup:
    """Earlier curves are drawn over later ones."""
    points = [point for curve in curves for point in curve.points]
    finest = 1 if all(x == int(x) for x, _ in points) else 0.01
    across = Axis.covering((x for x, _ in points), 42, CURVES_WIDTH - 16, finest)
    up = Axis.covering((y for _, y in points), height - _FOOT, _TOP)
    parts = [heading(title), *_foot(across, up.start, x_title)]
    for y, label in up.labels().items():
        parts.append(line([(across.start, y), (across.end, y)], stroke=RULE))
        parts.append(text(label, across.start - 8, y, "end"))
    parts += [_curve(curve, across, up) for curve in reversed(curves) if curve.points]
    return drawing(title, CURVES_WIDTH, height, *parts)


def ranking_height(strategies: int) -> int:
    return _TOP + _ROW * strategies + _FOOT


def ranking_chart(standings: Sequence[Standing], height: int) -> Markup:
    """Each name has its pen beside it, so the chart is a legend too."""
    panels = {
        "Own camera": [each.map50 for each in standings],
        "Other cameras": [each.other_cameras_map50 for each in standings],
    }
    bottom = height - _FOOT
    rows = [_TOP + (bottom - _TOP) * (row + 0.5) / len(standings) for row in range(len(standings))]
    parts = []
    for number, (standing, y) in enumerate(zip(standings, rows, strict=True)):
        parts.append(Pen(number).draw([(0, y), (24, y)]))
        parts.append(text(_shortened(standing.strategy), 32, y, fill=INK))
    for left, (title, spreads) in zip((206, 438), panels.items(), strict=True):
        ends = [end for spread in spreads if spread for end in _ends(spread)]
        across = Axis.covering(ends, 0, 184)  # a shared scale would hide the spread
        panel = [heading(title), *_foot(across, bottom, "mAP50")]
        panel += [line([(x, _TOP), (x, bottom)], stroke=RULE) for x in across.labels()]
        for number, (spread, y) in enumerate(zip(spreads, rows, strict=True)):
            panel.append(line([(across.start, y), (across.end, y)], stroke=RULE, opacity=0.5))
            panel += _whisker(spread, Pen(number), across, y) if spread else []
        parts.append(element("g", *panel, transform=f"translate({left})"))
    return drawing("Ranking by mAP50", RANKING_WIDTH, height, *parts, class_="wide")


def _foot(across: Axis, y: float, title: str) -> Iterator[Markup]:
    for x, label in across.labels().items():
        yield text(label, x, y + 14, "middle", font_size=11)
    yield text(title, (across.start + across.end) / 2, y + 34, "middle")


def _curve(curve: Curve, across: Axis, up: Axis) -> Markup:
    pixels = [(across.pixel(x), up.pixel(y)) for x, y in curve.points]
    name, pen = element("title", curve.name), curve.pen
    if not pen:
        return element("g", name, line(pixels, stroke="#c3cad4"))
    marks = pen.draw(pixels), pen.dot(*pixels[-1])
    return element("g", name, *marks, class_=f"curve pen-{pen.number}")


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
