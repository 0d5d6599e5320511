"""CSV in which a spreadsheet finds no formula."""

import csv
import io
from collections.abc import Iterable, Iterator

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PIECE = 2**16


def csv_pieces(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """The file in pieces, so that a long one need not be held whole. None is an empty cell."""
    text = io.StringIO()
    text.write("\ufeff")  # without the mark, Excel garbles accents
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_harmless, row))
        if text.tell() > _PIECE:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def _harmless(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
