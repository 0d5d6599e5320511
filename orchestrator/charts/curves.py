"""A chart of curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from parkfed.orchestrator.charts.svg import RULE, Axis, drawing, element, heading, line, text

CURVES_WIDTH, HEIGHT = 380, 320
TOP, FOOT = 32, 44

_COLOURS = ("#0b62a4", "#d55e00", "#009e73", "#8e44ad", "#c99700", "#d6558f", "#3d4654")
_DASHES = ("none", "6 3", "2 3")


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
    up = Axis.covering((y for _, y in points), height - FOOT, TOP)
    parts = [heading(title), *foot(across, up.start, x_title)]
    for y, label in up.labels().items():
        parts.append(line([(across.start, y), (across.end, y)], stroke=RULE, class_="rule"))
        parts.append(text(label, across.start - 8, y, "end"))
    parts += [_curve(curve, across, up) for curve in reversed(curves) if curve.points]
    return drawing(title, CURVES_WIDTH, height, *parts)


def foot(across: Axis, y: float, title: str) -> Iterator[Markup]:
    for x, label in across.labels().items():
        yield text(label, x, y + 14, "middle", font_size=11)
    yield text(title, (across.start + across.end) / 2, y + 34, "middle")


def _curve(curve: Curve, across: Axis, up: Axis) -> Markup:
    pixels = [(across.pixel(x), up.pixel(y)) for x, y in curve.points]
    name, pen = element("title", curve.name), curve.pen
    if not pen:
        return element("g", name, line(pixels, stroke="#c3cad4", class_="faint"))
    marks = pen.draw(pixels), pen.dot(*pixels[-1])
    return element("g", name, *marks, class_=f"curve pen-{pen.number}")
