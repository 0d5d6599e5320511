"""Reading files that people write and export, with errors that say where the fault is."""

import csv
import io
import json
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar
from zipfile import BadZipFile

import charset_normalizer
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from parkfed.errors import ParkfedError, first_line

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_DELIMITERS = ",;\t|"


class Record(BaseModel):
    """A part of a user's file. Exports hold many fields that we have no use for."""

    model_config = ConfigDict(
        extra="ignore", allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


Row = TypeVar("Row", bound=Record)


def _as_a_plain_number(cell: str) -> str | float:
    if re.fullmatch(r"[1-9]\.000", cell := cell.strip()):
        raise ValueError("that could be units or thousands, so write it with no point")
    if re.fullmatch(r"[1-9][,.'\s]\d{3}", cell):
        return re.sub(r"\D", "", cell)
    if re.fullmatch(r"-?\d(\.\d+)?e\+?\d+", cell, re.IGNORECASE):
        return float(cell)
    return re.sub(r",0{1,2}$", "", cell)


WholeNumber = Annotated[int, BeforeValidator(_as_a_plain_number)]
"""A table's cell below 10,000, as a spreadsheet in any language may have formatted it."""


@contextmanager
def blaming(place: Path | str, cure: str) -> Iterator[None]:
    """Report a failure to read or parse as a fault of the file, or the line, at `place`."""
    try:
        yield
    except OSError as error:
        raise ParkfedError(f"Cannot read {place}: {error.strerror or error}.") from error
    except RecursionError as error:
        raise ParkfedError(f"{place} is nested too deeply.\n{cure}") from error
    except (ValueError, csv.Error, BadZipFile, zlib.error) as error:
        raise ParkfedError(f"{place}: {_cause(error)}.\n{cure}") from error


def folded(name: str) -> str:
    """The same for any letter case, and for accents as macOS or as Windows stores them."""
    return unicodedata.normalize("NFC", name).casefold()


def decode_text(content: bytes, source: Path | str) -> str:
    """UTF-8, UTF-16 or UTF-32 with its mark, or Windows-1252: the first that is valid."""
    # With no sample to judge by, it does not guess at a language. A few accents are too few for
    # that: it would read "Süd" as Chinese, and valid UTF-8 with a "€" as Windows-1252.
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise ParkfedError(f"{source} is not text that can be read. Save it as UTF-8.")
    return str(match)


def read_text(path: Path) -> str:
    """With "\\n" for any kind of line ending."""
    with blaming(path, "Save it as plain text."):
        return re.sub(r"\r\n?", "\n", decode_text(path.read_bytes(), path))


def read_lines(path: Path) -> dict[int, str]:
    """The lines that are not blank, by their number."""
    lines = read_text(path).split("\n")
    return {number: line for number, line in enumerate(lines, start=1) if line.strip()}


def read_json(path: Path) -> Any:
    with blaming(path, "Correct its JSON, or export it again."):
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)


def read_table(path: Path, row_type: type[Row]) -> Iterator[Row]:
    """A CSV's rows. Its header is the first line that names the fields of `row_type`."""
    required = [name for name, field in row_type.model_fields.items() if field.is_required()]
    cure = f"Give it a header, and then rows, with the columns {', '.join(required)}."
    lines = io.StringIO(read_text(path))
    header_line, delimiter, header = _find_header(path, lines, row_type, required, cure)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        with blaming(f"{path}, line {header_line + rows.line_num + 1}", cure):
            if (cells := next(rows, None)) is None:
                return
            if not "".join(cells).strip() or _is_header(cells, header):
                continue
            if "".join(cells[len(header) :]).strip():
                raise ValueError("it has more cells than the header")
            row = row_type.model_validate(dict(zip(header, cells, strict=False)))
        yield row


def _find_header(
    path: Path, lines: Iterator[str], row_type: type[Row], required: list[str], cure: str
) -> tuple[int, str, list[str]]:
    """Its line, its delimiter, and each column's field. Titles above it are passed over."""
    by_key = {_column_key(field): field for field in row_type.model_fields}
    nearest: list[str] = []
    for number, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            header = [by_key.get(_column_key(cell), "") for cell in _cells(line, delimiter)]
            named = list(filter(None, header))
            if set(named) >= set(required):
                if len(named) > len(set(named)):
                    raise ParkfedError(f"{path}, line {number}: a column appears twice.\n{cure}")
                return number, delimiter, header
            nearest = max(nearest, named, key=len)
    missing = next(field for field in required if field not in nearest)
    raise ParkfedError(f"{path} has no header with a column '{missing}'.\n{cure}")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # then it is not the header
        return []


def _column_key(name: str) -> str:
    """The same for SlotId, slot_id and Slot ID."""
    return re.sub(r"[\W_]", "", name.casefold())


def _is_header(cells: list[str], header: list[str]) -> bool:
    """Joined files and printed pages repeat it."""
    pairs = zip(cells, header, strict=False)
    return len(cells) >= len(header) and all(
        _column_key(cell) == _column_key(field) for cell, field in pairs if field
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last of two equal keys, and so lose a slot without a word."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"'{key}' appears twice")
    return mapping


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return first_line(error)
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"])) or "the content"
    value = "" if isinstance(fault["input"], dict | list) else f" is {fault['input']!r:.40}"
    return f"{field}{value}: {fault['msg']}"
