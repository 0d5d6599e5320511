"""YOLO txt: one file a picture, one box a line, and the classes' names in a file apart."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from parkfed.storage.labels.boxes import UNNAMED, Box, Corners
from parkfed.storage.user_files import Record, blaming, folded, read_lines
from parkfed.storage.yaml_files import read_any_yaml

_NAME_LISTS = ("obj.names", "classes.txt", "_darknet.labels")
_PARALLEL_FOLDERS = ("images", "labels")
_OVERHANG = 0.5  # a box may hang over the picture's edge, but a larger value is in pixels
_CURE = "A line holds a class's number, then x, y, width and height from 0 to 1: 0 0.5 0.5 0.2 0.1"


class _DataYaml(Record):
    names: list[str] | dict[int, str]


def read_yolo(files: Sequence[Path], pictures: Iterable[Path]) -> dict[Path, list[Box]]:
    """The boxes that the txt files among `files` give to `pictures`."""
    texts = {_pairing_key(path): path for path in files if path.suffix.lower() == ".txt"}
    paired = {picture: text for picture in pictures if (text := texts.get(_pairing_key(picture)))}
    above_texts = {folder for text in paired.values() for folder in text.parents}
    names_in = {
        path.parent: names
        for path in files
        if path.parent in above_texts and (names := _read_names(path))
    }
    return {
        picture: _read_boxes(text, next(filter(None, map(names_in.get, text.parents)), {}))
        for picture, text in paired.items()
    }


def _pairing_key(path: Path) -> tuple[str, ...]:
    """The same for a picture and its txt, be it beside the picture or in a parallel folder."""
    folders = (folded(part) for part in path.parent.parts)
    return *(part for part in folders if part not in _PARALLEL_FOLDERS), folded(path.stem)


def _read_names(path: Path) -> Mapping[int, str]:
    """The classes' names by their number, if this file lists them."""
    if path.name.lower() in _NAME_LISTS:
        return dict(enumerate(name.strip() for name in read_lines(path).values()))
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {}
    with blaming(path, "List the classes like this: names: [car, truck]"):
        document = read_any_yaml(path)
        if not (isinstance(document, dict) and "names" in document):
            return {}
        names = _DataYaml.model_validate(document).names
    return names if isinstance(names, dict) else dict(enumerate(names))


def _read_boxes(path: Path, names: Mapping[int, str]) -> list[Box]:
    boxes = []
    for number, line in read_lines(path).items():
        with blaming(f"{path}, line {number}", _CURE):
            label, *values = line.split()
            if not re.fullmatch(r"\d+(\.0*)?", label):
                raise ValueError(f"'{label:.40}' is not a class's number")
            class_id = int(float(label))
            if names and class_id not in names:
                raise ValueError(f"class {class_id} is not among the {len(names)} that have names")
            boxes.append(Box(names.get(class_id, UNNAMED), _corners(list(map(float, values)))))
    return boxes


def _corners(values: Sequence[float]) -> Corners:
    if len(values) in (4, 5):  # a fifth value is a score or a track's number
        x, y, w, h = values[:4]
        if min(w, h) < 0:
            raise ValueError("the box has a negative size")
        xs, ys = [x - w / 2, x + w / 2], [y - h / 2, y + h / 2]
    elif len(values) >= 6 and len(values) % 2 == 0:  # a polygon, or a rotated box's corners
        xs, ys = list(values[::2]), list(values[1::2])
    else:
        raise ValueError(f"{len(values)} numbers are neither a box nor a polygon")
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in xs + ys):
        raise ValueError("the box lies outside the picture")
    return min(xs), min(ys), max(xs), max(ys)
