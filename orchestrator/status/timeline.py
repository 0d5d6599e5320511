"""A camera's spaces over time, as stacked columns."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from markupsafe import Markup

from parkfed.orchestrator.charts.svg import element
from parkfed.orchestrator.status.records import DAYS_KEPT, ONLINE_SECONDS, Minute, Records

_HEIGHT = 100


class Span(NamedTuple):
    minutes_a_column: int
    columns: int
    time_format: str


SPANS = {
    "hour": Span(1, 60, "%H:%M"),
    "day": Span(15, 96, "%H:%M"),
    "week": Span(60, 7 * 24, "%a %H:%M"),
    "month": Span(4 * 60, DAYS_KEPT * 6, "%d %b"),
}


@dataclass(frozen=True)
class Timeline:
    layers: dict[str, list[float]]
    """By name, from the back, the top of each column: 0 where nothing was reported."""
    times: list[str]
    """Evenly spaced from end to end, by the server's clock."""

    @property
    def top(self) -> int:
        return math.ceil(max(max(tops) for tops in self.layers.values()))

    @property
    def unit(self) -> str:
        return "vehicles" if "vehicles" in self.layers else "spaces"

    def drawing(self) -> Markup:
        """It stretches to any size, so its labels are left to the page."""
        scale = _HEIGHT / max(self.top, 1)
        shapes = [
            element("path", d=_outline([top * scale for top in tops]), class_=name)
            for name, tops in self.layers.items()
        ]
        return element(
            "svg",
            *shapes,
            viewBox=f"0 0 {len(next(iter(self.layers.values())))} {_HEIGHT}",
            preserveAspectRatio="none",
            role="img",
            aria_label=f"{self.unit.capitalize()} over time",
        )


def read_timeline(records: Records, camera: str, span: Span) -> Timeline:
    # Later minutes are left out, since their reports may still be on the way.
    end = int((records.clock() - ONLINE_SECONDS) // 60) + 1
    length = span.minutes_a_column * span.columns
    start = end - length
    by_column = defaultdict(list)
    for minute in records.history(camera, start):
        by_column[(minute.number - start) // span.minutes_a_column].append(minute)
    columns = [by_column[index] for index in range(span.columns)]
    times = [datetime.fromtimestamp(60 * (start + length * part / 4)) for part in range(5)]
    return Timeline(
        _layers(columns, span.minutes_a_column), [f"{time:{span.time_format}}" for time in times]
    )


def _layers(columns: Sequence[Sequence[Minute]], minutes: int) -> dict[str, list[float]]:
    spaces = [max((m.free + m.taken + m.unknown for m in each), default=0) for each in columns]
    if not any(spaces):
        counts = [[m.vehicles for m in each if m.vehicles is not None] for each in columns]
        most = max(max(each, default=1) for each in counts)
        # What is counted has a ground, so that a count of 0 differs from none.
        return {
            "counted": [max(most, 1) if each else 0 for each in counts],
            "vehicles": [fmean(each or [0]) for each in counts],
        }
    # Dividing by all of a column's minutes leaves those with no report unknown.
    return {
        "unknown": list(spaces),
        "taken": [sum(m.free + m.taken for m in each) / minutes for each in columns],
        "free": [sum(m.free for m in each) / minutes for each in columns],
    }


def _outline(tops: Sequence[float]) -> str:
    steps = groupby(_HEIGHT - round(top) for top in tops)
    return f"M0 {_HEIGHT}{''.join(f'V{y}h{len(list(run))}' for y, run in steps)}V{_HEIGHT}Z"
