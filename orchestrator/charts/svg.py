"""SVG's elements and axes. Every run draws charts, and matplotlib takes too long to import."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from markupsafe import Markup

INK, MUTED, RULE = "#1c2430", "#5b6675", "#e3e7ec"
FONT = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"

_TICK_ROOM = 44  # pixels


def element(name: str, *children: str, **attributes: str | float) -> Markup:
    """Text is escaped. `stroke_width` is written as `stroke-width`, and `class_` as `class`."""
    written = Markup().join(
        Markup(' {}="{}"').format(
            key.rstrip("_").replace("_", "-"), value if isinstance(value, str) else round(value, 1)
        )
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, Markup().join(children))


def text(
    words: str, x: float, y: float, anchor: str = "start", **attributes: str | float
) -> Markup:
    """`y` is the middle of the letters."""
    return element("text", words, x=x, y=y, dy=".35em", text_anchor=anchor, **attributes)


def heading(words: str) -> Markup:
    return text(words, 0, 10, fill=INK, font_size=13, font_weight=600)


def line(points: Iterable[tuple[float, float]], **attributes: str | float) -> Markup:
    written = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return element("polyline", points=written, fill="none", **attributes)


def drawing(title: str, width: int, height: int, *children: str, **attributes: str) -> Markup:
    return element(
        "svg",
        *children,
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        role="img",
        aria_label=title,
        font_family=FONT,
        font_size=12,
        fill=MUTED,
        **attributes,
    )


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    start: float
    end: float
    """The pixels at which the first and the last tick lie."""

    @classmethod
    def covering(
        cls, values: Iterable[float], start: float, end: float, finest: float = 0.01
    ) -> Self:
        """Round ticks, with room for their labels, and `finest` or more apart."""
        known = list(values) or [0, 1]
        low, high = min(known), max(known)
        rough = max((high - low) * _TICK_ROOM / abs(end - start), finest)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        return cls([index * step for index in range(first, max(last, first + 1) + 1)], start, end)

    def pixel(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)

    def labels(self) -> dict[float, str]:
        """By pixel, with the decimals that the step needs."""
        decimals = max(0, -math.floor(round(math.log10(self.ticks[1] - self.ticks[0]), 9)))
        return {self.pixel(tick): f"{tick:.{decimals}f}" for tick in self.ticks}
