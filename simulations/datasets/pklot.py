"""PKLot in its official layout: `<camera>/<weather>/<day>/<time>.jpg`, each with an XML file."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np

from parkfed.config.recipe import DataConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import is_litter, read_size_wh
from parkfed.simulations.datasets.dataset import Split, Truth
from parkfed.simulations.datasets.downloads import download, unpack_tar
from parkfed.simulations.datasets.names import data_folder
from parkfed.slots.outlines import Slots
from parkfed.storage.user_files import blaming

URL = "https://www.inf.ufpr.br/vri/databases/PKLot.tar.gz"

_ROOTS = ("", "PKLot", "PKLot/PKLot")  # the archive has the cameras two folders down
_PATCHES_FOLDER = "PKLotSegmented"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")

_Outlines = tuple[tuple[str, tuple[tuple[float, float], ...]], ...]
"""Each slot's name and corners, in a form that can be counted."""


class PkLot:
    def __init__(self, config: DataConfig) -> None:
        self._config = config
        self._folder = data_folder(config.path) if config.path else _download()
        self._truths: dict[str, Truth] = {}

    @cached_property
    def cameras(self) -> Mapping[str, Split]:
        frames = _frames_by_camera(self._folder)
        cameras = {name: self._split(name, frames[name]) for name in sorted(frames)}
        for name, split in cameras.items():
            if not split.train and name in (self._config.cameras or cameras):
                days = ", ".join(sorted(set(map(_day, frames[name]))))
                raise ParkfedError(
                    f"{name} has no training frame.\n"
                    f"Give data.train_days.{name} a day that is not tested or unused: {days:.200}."
                )
        if not any(split.test for split in cameras.values()):
            raise ParkfedError(
                f"{self._folder} has no test frame.\n"
                "Leave a day out of data.train_days, or name one of its days in data.test_days."
            )
        return cameras

    def truth(self, camera: str) -> Truth:
        if camera not in self._truths:
            self._truths[camera] = _read_truth(self.cameras[camera])
        return self._truths[camera]

    def _split(self, camera: str, frames: Sequence[Path]) -> Split:
        config = self._config
        test_days, unused_days = set(map(str, config.test_days)), set(map(str, config.unused_days))
        train_days = set(map(str, config.train_days.get(camera, ()))) - test_days - unused_days
        train = [frame for frame in frames if _day(frame) in train_days]
        if config.split == "frame":
            kept = len(train) - round(len(train) * config.held_out)
            return Split(train[:kept], train[kept:])
        tested = (test_days or set(map(_day, frames)) - train_days) - unused_days
        return Split(train, [frame for frame in frames if _day(frame) in tested])


def _download() -> Path:
    def is_wanted(name: str) -> bool:
        return _PATCHES_FOLDER not in PurePosixPath(name).parts

    return download(URL, partial(unpack_tar, is_wanted=is_wanted))


def _day(frame: Path) -> str:
    return frame.parent.name


def _frames_by_camera(folder: Path) -> Mapping[str, Sequence[Path]]:
    """In order of time. One day can be filed under two weathers."""
    for root in _ROOTS:
        frames = defaultdict(list)
        for path in sorted((folder / root).glob("*/*/*/*.jpg"), key=lambda path: path.name):
            if _DAY.fullmatch(_day(path)) and not is_litter(path.relative_to(folder)):
                frames[path.parents[2].name].append(path)
        if frames:
            return frames
    raise ParkfedError(
        f"{folder} holds no <camera>/<weather>/<day>/<time>.jpg frames.\n"
        "Point --data at the folder that holds PUCPR, UFPR04 and UFPR05."
    )


def _read_truth(split: Split) -> Truth:
    outlines: dict[Path, _Outlines] = {}
    occupancy: dict[Path, Mapping[str, bool]] = {}
    for frame in (*split.train, *split.test):
        if (path := frame.with_suffix(".xml")).exists():
            outlines[frame], occupancy[frame] = _read_annotation(path)
    in_training = Counter(outlines[frame] for frame in split.train if outlines.get(frame))
    if not in_training:
        return Truth()
    size_wh = read_size_wh(split.train[0])
    slots = {
        each: Slots({name: np.array(corners, np.float32) for name, corners in each}, size_wh)
        for each in set(outlines.values())
    }
    ((usual, _),) = in_training.most_common(1)
    return Truth(
        slots=slots[usual],
        occupancy={frame: states for frame, states in occupancy.items() if states},
        moved_slots={frame: slots[own] for frame, own in outlines.items() if own and own != usual},
    )


def _read_annotation(path: Path) -> tuple[_Outlines, dict[str, bool]]:
    """The outlines, and the states of the slots that have one."""
    with blaming(path, f"Take it again from {URL}."):
        try:
            spaces = ElementTree.parse(path).findall("space")
            outlines = tuple((space.attrib["id"], _corners(space)) for space in spaces)
        except ElementTree.ParseError as error:
            raise ValueError(error) from error
        except KeyError as error:
            raise ValueError(f"a slot lacks {error}") from error
    states = {space.attrib["id"]: space.get("occupied") for space in spaces}
    return outlines, {name: state == "1" for name, state in states.items() if state in ("0", "1")}


def _corners(space: ElementTree.Element) -> tuple[tuple[float, float], ...]:
    points = space.findall("contour/*")  # one file spells <point> with a capital
    if len(points) < 3:
        raise ValueError(f"slot {space.get('id')} has no contour")
    return tuple((float(point.attrib["x"]), float(point.attrib["y"])) for point in points)
