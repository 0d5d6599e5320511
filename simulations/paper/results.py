"""The contents of `paper.json`."""

from pydantic import BaseModel

from parkfed.config.recipe import Recipe
from parkfed.metrics import Scores
from parkfed.orchestrator.run_folder import FORMAT_VERSION
from parkfed.simulations.paper.published import CITATION, Pair


class Cell(BaseModel):
    ours: Scores | None
    published: Pair | None = None


Row = dict[str, Cell]
"""By column."""


class Table(BaseModel):
    title: str
    rows: dict[str, Row]
    note: str = ""


class Results(BaseModel):
    format_version: int = FORMAT_VERSION
    citation: str = CITATION
    recipe: Recipe
    alpha: float
    tables: dict[str, Table]
    """By experiment."""
    not_run: dict[str, str]
    """The rows that have no figures of ours, with the reason and the cure."""
    failed: bool
    """Whether any of those were tried."""
    caveats: list[str]
