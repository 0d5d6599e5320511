"""Slots on disk: our own JSON, Ultralytics' ParkingManagement JSON and CNRPark's CSV."""

import json
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, TypeAdapter

from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.media.frames import MAX_PIXELS
from parkfed.slots.outlines import Slots
from parkfed.slots.scale import fills
from parkfed.storage.files import check_format_version, write_atomically
from parkfed.storage.user_files import Record, WholeNumber, blaming, read_json, read_table

FORMAT_VERSION = 1
SUFFIXES = (".json", ".csv", ".tsv", ".txt")  # Excel names its "Unicode text" .txt
_CNRPARK_SIZE_WH = (2592, 1944)
_PER_CENT = (100, 100)
_SHARES = (1, 1)
_EXAMPLE = '{"format_version": 1, "size_wh": [w, h], "slots": {"A1": [[x, y], [x, y], [x, y]]}}'

_Outline = Annotated[Sequence[tuple[float, float]], Field(min_length=3)]
_Box = tuple[float, float, float, float]

log = logging.getLogger(__name__)


def _as_typed(name: str) -> str:
    """A spreadsheet may have saved 603 as 603.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", name)


def _with_an_area(box: _Box) -> _Box:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a car's box is [left, top, right, bottom]")
    return box


class _Versioned(Record):
    format_version: int


class _OwnFile(_Versioned):
    size_wh: tuple[PositiveInt, PositiveInt] | None
    size_is_assumed: bool = False
    slots: dict[str, _Outline]
    cars: dict[str, Annotated[_Box, AfterValidator(_with_an_area)]] = Field(default_factory=dict)


class _UltralyticsRegion(Record):
    points: _Outline


_Size = Annotated[WholeNumber, Field(gt=0)]
_OptionalSize = Annotated[_Size | None, BeforeValidator(lambda cell: cell.strip() or None)]


class _CnrParkRow(Record):
    slotid: Annotated[str, Field(min_length=1), AfterValidator(_as_typed)]
    x: WholeNumber
    y: WholeNumber
    w: _Size
    h: _Size
    framew: _OptionalSize = None
    frameh: _OptionalSize = None

    @property
    def outline(self) -> _Outline:
        right, bottom = self.x + self.w, self.y + self.h
        return [(self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)]


def read_slots(path: Path) -> Slots:
    if path.suffix.lower() not in SUFFIXES:
        raise ParkfedError(f"{path} is not a slot file. Give a .json or a .csv file.")
    slots = _read_json(path) if path.suffix.lower() == ".json" else _read_csv(path)
    if not slots.outlines:
        raise ParkfedError(f"{path} holds no slot. Add at least one, or go without the file.")
    if slots.size_wh and slots.size_wh[0] * slots.size_wh[1] > MAX_PIXELS:
        raise ParkfedError(f"{path} names a frame of over {MAX_PIXELS:,} pixels. Correct its size.")
    if slots.size_wh in (_PER_CENT, _SHARES):  # these say nothing of the frame's shape
        slots = replace(slots, outlines=slots.outlines_in(_SHARES), size_wh=None)
    return replace(slots, file=path)


def write_slots(path: Path, slots: Slots) -> None:
    """Write our own JSON, with one slot a line so that it is easy to correct."""
    fields = {"format_version": FORMAT_VERSION, "size_wh": json.dumps(slots.size_wh)}
    if slots.size_is_assumed:
        fields["size_is_assumed"] = "true"
    fields["slots"] = _one_a_line(slots.outlines, decimals=6 if slots.in_shares else 2)
    if slots.cars:
        fields["cars"] = _one_a_line(slots.cars, decimals=2)
    lines = ",\n".join(f'  "{name}": {value}' for name, value in fields.items())
    write_atomically(path, f"{{\n{lines}\n}}\n")


def _one_a_line(arrays: Mapping[str, Floats], decimals: int) -> str:
    lines = ",\n".join(
        f"    {json.dumps(name, ensure_ascii=False)}: {xy.astype(float).round(decimals).tolist()}"
        for name, xy in arrays.items()
    )
    return f"{{\n{lines}\n  }}"


def _read_json(path: Path) -> Slots:
    document = read_json(path)
    if isinstance(document, list):
        return _slots(_numbered(path, document), None)
    with blaming(path, f"A slot file looks like {_EXAMPLE}."):
        version = _Versioned.model_validate(document).format_version
        check_format_version(version, FORMAT_VERSION, path)
        _check_keys(path, document, _OwnFile)
        if isinstance(document.get("slots"), list):  # Ultralytics' list, given a size
            document["slots"] = _numbered(path, document["slots"])
        own = _OwnFile.model_validate(document)
    _check_names(path, document["slots"])
    _check_names(path, document.get("cars", ()))
    if orphans := ", ".join(name for name in own.cars if name not in own.slots):
        log.warning('%s: these in "cars" are not slots, and are not used: %s.', path, orphans)
    cars = {_spaced(n): np.array(box, np.float32) for n, box in own.cars.items() if n in own.slots}
    is_assumed = own.size_is_assumed and own.size_wh == _CNRPARK_SIZE_WH  # until it is corrected
    return replace(_slots(own.slots, own.size_wh), cars=cars, size_is_assumed=is_assumed)


def _numbered(path: Path, document: list[Any]) -> dict[str, _Outline]:
    with blaming(path, 'A list of slots looks like [{"points": [[x, y], [x, y], [x, y]]}].'):
        regions = TypeAdapter(list[_UltralyticsRegion]).validate_python(document)
    _check_keys(path, {key for region in document for key in region}, _UltralyticsRegion)
    return {str(name): region.points for name, region in enumerate(regions, 1)}


def _read_csv(path: Path) -> Slots:
    rows = list(read_table(path, _CnrParkRow))
    cells = np.array([(row.x, row.y, row.w, row.h) for row in rows])
    if len(rows) > 2 and (cells[-1] == cells[:-1].sum(axis=0)).all():  # a spreadsheet's totals
        rows.pop()
    _check_names(path, [row.slotid for row in rows])
    widths, heights = {r.framew for r in rows if r.framew}, {r.frameh for r in rows if r.frameh}
    if (len(widths), len(heights)) not in ((0, 0), (1, 1)):
        raise ParkfedError(f"{path} must have one FrameW and one FrameH, or neither.")
    width, height = (min(widths), min(heights)) if widths else _CNRPARK_SIZE_WH
    for row in rows:
        if row.x >= width or row.y >= height:
            raise ParkfedError(
                f"{path}: slot '{row.slotid}' lies outside a {width}x{height} frame.\n"
                "Remove its row, or give the frame's size in the columns FrameW and FrameH."
            )
    slots = _slots({row.slotid: row.outline for row in rows}, (width, height))
    return replace(slots, size_is_assumed=not widths and not fills(slots, _CNRPARK_SIZE_WH))


def _check_keys(path: Path, keys: Iterable[str], model: type[Record]) -> None:
    """A misspelt key is refused. Any other may be a note, so it is only named."""
    for key in sorted(set(keys) - model.model_fields.keys()):
        if meant := get_close_matches(key.strip().casefold(), model.model_fields, n=1, cutoff=0.7):
            raise ParkfedError(f'{path}: there is no key "{key}". Did you mean "{meant[0]}"?')
        log.warning('%s: "%s" is not a key of a slot file, and is not used.', path, key)


def _check_names(path: Path, names: Iterable[str]) -> None:
    """Names that look alike on a screen are one name."""
    counts = Counter(unicodedata.normalize("NFC", " ".join(name.split())) for name in names)
    for name, count in counts.items():
        if count > 1:
            raise ParkfedError(
                f"{path} lists slot '{name}' twice, spaces aside. Rename or remove one."
            )


def _slots(outlines: Mapping[str, _Outline], size_wh: tuple[int, int] | None) -> Slots:
    arrays = {_spaced(name): np.array(points, np.float32) for name, points in outlines.items()}
    return Slots(arrays, size_wh)


def _spaced(name: str) -> str:
    """Word processors and web pages put in spaces that cannot be typed."""
    return re.sub(r"\s", " ", name)
