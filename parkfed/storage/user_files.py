"""Reading files that people write and export, with errors that say where the fault is."""

import csv
import json
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

from pydantic import BaseModel, ConfigDict, ValidationError

from parkfed.errors import ParkfedError, first_line

VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".ts", ".webm", ".wmv"})
_NO_ROW = re.compile(r'[,;\t" ]*|"?sep=."?')  # empty cells, or a hint to Excel


class Record(BaseModel):
    """A part of a user's file. Exports hold many fields that we have no use for."""

    model_config = ConfigDict(
        extra="ignore", allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


Row = TypeVar("Row", bound=Record)


@contextmanager
def blaming(place: Path | str, cure: str) -> Iterator[None]:
    """Report a failure to read or parse as a fault of the file, or the line, at `place`."""
    try:
        yield
    except OSError as error:
        raise ParkfedError(f"Cannot read {place}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise ParkfedError(f"{place} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise ParkfedError(f"{place} is nested too deeply.\n{cure}") from error
    except (ValueError, csv.Error, BadZipFile, zlib.error) as error:
        raise ParkfedError(f"{place}: {_cause(error)}.\n{cure}") from error


def folded(name: str) -> str:
    """The same for any letter case, and for accents as macOS or as Windows stores them."""
    return unicodedata.normalize("NFC", name).casefold()


def read_lines(path: Path) -> dict[int, str]:
    """The lines that are not blank, by their number."""
    with blaming(path, "Save it as plain text."):
        lines = path.read_text("utf-8-sig").split("\n")
    return {number: line for number, line in enumerate(lines, start=1) if line.strip()}


def read_json(path: Path) -> Any:
    with blaming(path, "Correct its JSON, or export it again."):
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)


def read_table(path: Path, row_type: type[Row]) -> Iterator[Row]:
    """A CSV's rows. The header names the fields of `row_type`, in any order and letter case."""
    cure = f"Give it a header, and then rows, with the columns {', '.join(row_type.model_fields)}."
    lines = {n: line for n, line in read_lines(path).items() if not _NO_ROW.fullmatch(line)}
    if not lines:
        raise ParkfedError(f"{path} is empty. {cure}")
    delimiter = max(",;\t", key=lines[min(lines)].count)
    header: list[str] = []
    for number, line in lines.items():
        with blaming(f"{path}, line {number}", cure):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if not header:
                header = [cell.strip().casefold() for cell in cells]
                if missing := [name for name in row_type.model_fields if name not in header]:
                    raise ValueError(f"the header has no column '{missing[0]}'")
            elif any(cells[len(header) :]):
                raise ValueError("it has more cells than the header")
            else:
                yield row_type.model_validate(dict(zip(header, cells, strict=False)))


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
