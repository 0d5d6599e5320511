"""The results as Markdown and for a terminal."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from parkfed.simulations.paper.results import Cell, Results, Table
from parkfed.tables import plain_table

JSON_FILE = "paper.json"
MARKDOWN_FILE = "paper.md"


def to_markdown(results: Results) -> str:
    blocks = ["# Our figures beside the paper's", _legend(results)]
    for table in results.tables.values():
        header, *rows = _grid(table)
        rule = ["---", *["---:"] * (len(header) - 1)]
        lines = (f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        blocks += [f"## {table.title}", "\n".join(lines), table.note]
    for title, points in _small_print(results):
        blocks += [f"## {title}", points]
    return "\n\n".join(filter(None, blocks)) + "\n"


def for_terminal(results: Results) -> Group:
    tables: list[RenderableType] = []
    for table in results.tables.values():
        header, *rows = _grid(table)
        tables += [plain_table(table.title, header, rows, table.note), Text()]
    sections = (Text(f"\n{title}\n{points}") for title, points in _small_print(results))
    return Group(*tables, Text(_legend(results)), *sections)


def _legend(results: Results) -> str:
    return f"Cells are mAP50 / mAP50-95. The paper is {results.citation}."


def _small_print(results: Results) -> Iterator[tuple[str, str]]:
    def bullets(points: Iterable[str]) -> str:
        return "\n".join(f"- {' '.join(point.split())}" for point in points)

    missing = bullets(f"{rows}: {reason}" for rows, reason in results.not_run.items())
    yield "Not run", missing or "Every row was run."
    yield "Not like for like", bullets(results.caveats)


def _grid(table: Table) -> list[list[str]]:
    """The header, then the rows. Each column of ours has the paper's beside it, if it has one."""
    columns = {
        name: any(row[name].published for row in table.rows.values() if name in row)
        for name in next(iter(table.rows.values()))
    }

    def line(label: str, pairs: Iterable[tuple[str, str]]) -> list[str]:
        shown = zip(pairs, columns.values(), strict=True)
        return [label, *(text for pair, both in shown for text in (pair if both else pair[:1]))]

    return [
        line("Camera", ((name.capitalize(), "Paper") for name in columns)),
        *(line(label, map(_texts, map(row.get, columns))) for label, row in table.rows.items()),
    ]


def _texts(cell: Cell | None) -> tuple[str, str]:
    if cell is None:
        return "", ""
    return (
        f"{cell.ours.map50:.3f} / {cell.ours.map50_95:.3f}" if cell.ours else "not run",
        "{:.2f} / {:.2f}".format(*cell.published) if cell.published else "-",
    )
