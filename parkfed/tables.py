"""Tables and figures as people read them."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text


def plain_table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    note: str = "",
    text_columns: int = 1,
) -> Table:
    """Every cell is shown as it is. The columns after the `text_columns` hold figures."""
    table = Table(title=plain(title), caption=plain(note), box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(
            plain(name), justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def plain(text: str) -> Text:
    """Never read as rich's markup, and with a terminal's control codes spelled out."""
    return Text("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text))


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
