"""What a report is made of, and how it becomes one HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from parkfed.orchestrator.charts.curves import Curve
from parkfed.simulations.report.matrix import Matrix
from parkfed.simulations.report.style import STYLE
from parkfed.simulations.report.template import TEMPLATE
from parkfed.storage.files import write_atomically


@dataclass(frozen=True)
class Card:
    label: str
    headline: str
    detail: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """The columns after these hold figures."""


@dataclass(frozen=True)
class Heatmap:
    matrices: Sequence[Matrix]
    palest: float
    darkest: float


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    legend: Sequence[Curve] = ()
    charts: Sequence[Markup] = ()
    table: Table | None = None
    heatmap: Heatmap | None = None
    pictures: Sequence[tuple[str, str]] = ()
    """Each a caption and a data URI."""


def write_page(
    path: Path, title: str, subtitle: str, cards: Sequence[Card], sections: Sequence[Section | None]
) -> None:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.from_string(TEMPLATE).render(
        title=title,
        subtitle=subtitle,
        cards=cards,
        sections=[section for section in sections if section],
        style=Markup(STYLE),
    )
    write_atomically(path, html)
