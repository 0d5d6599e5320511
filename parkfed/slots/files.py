"""Slots on disk: our own JSON, Ultralytics' ParkingManagement JSON and CNRPark's CSV."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, PositiveInt, TypeAdapter

from parkfed.detections import Floats
from parkfed.errors import ParkfedError
from parkfed.slots.outlines import Slots
from parkfed.storage.files import check_format_version, write_atomically
from parkfed.storage.user_files import Record, blaming, read_json, read_table

FORMAT_VERSION = 1
_CNRPARK_SIZE_WH = (2592, 1944)
_EXAMPLE = '{"format_version": 1, "size_wh": [w, h], "slots": {"A1": [[x, y], [x, y], [x, y]]}}'

_Outline = Annotated[Sequence[tuple[float, float]], Field(min_length=3)]
_Box = tuple[float, float, float, float]


def _as_typed(name: str) -> str:
    """A spreadsheet may have saved 603 as 603.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", name)


def _with_an_area(box: _Box) -> _Box:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a car's box is [left, top, right, bottom]")
    return box


class _Versioned(Record):
    format_version: int


class _OwnFile(Record):
    size_wh: tuple[PositiveInt, PositiveInt] | None
    slots: dict[str, _Outline]
    cars: dict[str, Annotated[_Box, AfterValidator(_with_an_area)]] = Field(default_factory=dict)


class _UltralyticsRegion(Record):
    points: _Outline


class _CnrParkRow(Record):
    slotid: Annotated[str, Field(min_length=1), AfterValidator(_as_typed)]
    x: Annotated[int, Field(lt=_CNRPARK_SIZE_WH[0])]
    y: Annotated[int, Field(lt=_CNRPARK_SIZE_WH[1])]
    w: PositiveInt
    h: PositiveInt

    @property
    def outline(self) -> _Outline:
        right, bottom = self.x + self.w, self.y + self.h
        return [(self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)]


def read_slots(path: Path) -> Slots:
    readers = {".json": _read_json, ".csv": _read_csv}
    if (reader := readers.get(path.suffix.lower())) is None:
        raise ParkfedError(f"{path} is not a slot file. Give a .json or a .csv file.")
    slots = reader(path)
    if not slots.outlines:
        raise ParkfedError(f"{path} holds no slot. Add at least one, or go without the file.")
    return slots


def write_slots(path: Path, slots: Slots) -> None:
    """Write our own JSON, with one slot a line so that it is easy to correct."""
    fields = {"format_version": FORMAT_VERSION, "size_wh": json.dumps(slots.size_wh)}
    fields["slots"] = _one_a_line(slots.outlines)
    if slots.cars:
        fields["cars"] = _one_a_line(slots.cars)
    lines = ",\n".join(f'  "{name}": {value}' for name, value in fields.items())
    write_atomically(path, f"{{\n{lines}\n}}\n")


def _one_a_line(arrays: Mapping[str, Floats]) -> str:
    lines = ",\n".join(
        f"    {json.dumps(name, ensure_ascii=False)}: {array.astype(float).round(2).tolist()}"
        for name, array in arrays.items()
    )
    return f"{{\n{lines}\n  }}"


def _read_json(path: Path) -> Slots:
    document = read_json(path)
    if isinstance(document, list):
        with blaming(path, 'A list of slots looks like [{"points": [[x, y], [x, y], [x, y]]}].'):
            regions = TypeAdapter(list[_UltralyticsRegion]).validate_python(document)
        return _slots({str(name): region.points for name, region in enumerate(regions, 1)}, None)
    with blaming(path, f"A slot file looks like {_EXAMPLE}."):
        version = _Versioned.model_validate(document).format_version
        check_format_version(version, FORMAT_VERSION, path)
        own = _OwnFile.model_validate(document)
    cars = {name: np.array(box, np.float32) for name, box in own.cars.items() if name in own.slots}
    return replace(_slots(own.slots, own.size_wh), cars=cars)


def _read_csv(path: Path) -> Slots:
    outlines = {}
    for row in read_table(path, _CnrParkRow):
        if row.slotid in outlines:
            raise ParkfedError(f"{path} lists slot '{row.slotid}' twice. Rename or remove one.")
        outlines[row.slotid] = row.outline
    return _slots(outlines, _CNRPARK_SIZE_WH)


def _slots(outlines: Mapping[str, _Outline], size_wh: tuple[int, int] | None) -> Slots:
    return Slots({name: np.array(points, np.float32) for name, points in outlines.items()}, size_wh)
