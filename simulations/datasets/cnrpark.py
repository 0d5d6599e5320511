"""CNRPark-EXT in its official layout, with the whole-car boxes of Molo et al."""

import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from parkfed.config.recipe import DataConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames, is_litter, natural_key
from parkfed.simulations.datasets.dataset import Split, Truth
from parkfed.simulations.datasets.downloads import check_zip, download, unpack_tar
from parkfed.simulations.datasets.names import data_folder
from parkfed.slots.files import read_slots
from parkfed.storage.labels.boxes import Box, Classes, to_detections
from parkfed.storage.labels.coco import CocoFile, CocoIndex
from parkfed.storage.user_files import Record, blaming, read_lines, read_table

FRAMES_FOLDER = "FULL_IMAGE_1000x750"
BOXES_ZIP = "CarParkNewAnnotation.zip"
OCCUPANCY_CSV = "CNRPark+EXT.csv"

_RELEASE = "https://github.com/fabiocarrara/deep-parking/releases/download/archive"
FRAMES_URL = f"{_RELEASE}/CNR-EXT_{FRAMES_FOLDER}.tar"
OCCUPANCY_URL = f"{_RELEASE}/{OCCUPANCY_CSV}"
BOXES_URL = f"https://github.com/joaquimbasa/Teacher-Student-CarPark-Paper/raw/HEAD/{BOXES_ZIP}"

_CARS: Classes = {"vehicle": ("car",)}
_FRAME = re.compile(r"camera\d+/\d{4}-\d\d-\d\d_\d{4}")
# 2015-11-25_1040_C01_jpg.rf.<hash>.jpg in the zip; O_2015-11-25_10.40_C01_607.jpg for a slot.
_DERIVED_NAME = re.compile(r"(\d{4}-\d\d-\d\d_\d\d)\.?(\d\d)_C(\d+)_([^.]+)")

_FrameKey = tuple[str, str]
"""A camera's name and a frame's stem: `("camera1", "2015-11-25_1040")`."""

_Parsed = TypeVar("_Parsed")


class _Patch(Record):
    """One slot in one frame."""

    image_url: str
    occupancy: bool


class CnrPark:
    def __init__(self, config: DataConfig, classes: Classes = _CARS) -> None:
        self._config, self._classes = config, classes
        self._folders = [data_folder(config.path)] if config.path else _download()

    @cached_property
    def cameras(self) -> Mapping[str, Split]:
        unused_days = {day.isoformat() for day in self._config.unused_days}
        frames = {key: path for key, path in self._frames.items() if _day(key) not in unused_days}
        if self._config.split == "frame":
            tested = self._annotated_keys()
            cure = f"None of the frames in use has boxes in {BOXES_ZIP}: use data.split=day."
        else:
            test_days = {day.isoformat() for day in self._config.test_days}
            tested = {key for key in frames if _day(key) in test_days}
            days = ", ".join(sorted(set(map(_day, frames)))) or "none"
            cure = f"Set data.test_days to some of the days in use: {days}."
        if not tested & frames.keys():
            raise ParkfedError(f"{self._folders[-1]} has no test frame.\n{cure}")
        cameras = {}
        for camera in sorted({camera for camera, _ in frames}, key=natural_key):
            keys = sorted(key for key in frames if key[0] == camera)
            cameras[camera] = Split(
                train=[frames[key] for key in keys if key not in tested],
                test=[frames[key] for key in keys if key in tested],
            )
        return cameras

    def truth(self, camera: str) -> Truth:
        split = self.cameras[camera]
        frames = {(camera, path.stem): path for path in (*split.train, *split.test)}
        boxes = {path: self._boxes[key] for key, path in frames.items() if key in self._boxes}
        slots_file = self._find(f"{camera}.csv")
        labels_file = self._find(f"LABELS/{camera}.txt")
        states = _slot_states(_read_patch_list(labels_file)) if labels_file else self._csv_states
        return Truth(
            boxes=to_detections(boxes, self._classes, Path(BOXES_ZIP)),
            slots=read_slots(slots_file) if slots_file else None,
            occupancy={path: states[key] for key, path in frames.items() if key in states},
        )

    def _find(self, name: str) -> Path | None:
        return next((folder / name for folder in self._folders if (folder / name).exists()), None)

    @cached_property
    def _frames(self) -> dict[_FrameKey, Path]:
        folder = self._find(FRAMES_FOLDER)
        pictures = find_frames(folder) if folder else []
        frames = {(path.parent.name, path.stem): path for path in pictures}
        frames = {key: path for key, path in frames.items() if _FRAME.fullmatch("/".join(key))}
        if not frames:
            raise ParkfedError(
                f"{self._folders[-1]} holds no {FRAMES_FOLDER}/<WEATHER>/<day>/camera<N>/ frames.\n"
                f"Point --data at the folder that holds {FRAMES_FOLDER}."
            )
        return frames

    def _annotated_keys(self) -> set[_FrameKey]:
        if not self._find(BOXES_ZIP):
            raise ParkfedError(
                f"data.split=frame needs {BOXES_ZIP} in {self._folders[-1]}.\n"
                f"Put it there from {BOXES_URL}, or use data.split=day."
            )
        indices = self._exports(CocoIndex.model_validate)
        names = (image.file_name for index in indices for image in index.images)
        return {named[0] for name in names if (named := _parse_name(name))}

    @cached_property
    def _boxes(self) -> dict[_FrameKey, list[Box]]:
        # Keyed by frame, so camera 8's second copy counts once. The zip calls its cars "1".
        return {
            named[0]: [box._replace(name="car") for box in boxes]
            for export in self._exports(lambda document: CocoFile.model_validate(document).boxes())
            for name, boxes in export.items()
            if (named := _parse_name(name))
        }

    def _exports(self, parse: Callable[[object], _Parsed]) -> list[_Parsed]:
        if (path := self._find(BOXES_ZIP)) is None:
            return []
        with (
            blaming(path, f"Download it again from {BOXES_URL}."),
            zipfile.ZipFile(path) as archive,
        ):
            return [
                parse(json.loads(archive.read(name)))
                for name in archive.namelist()
                if name.endswith(".json") and not is_litter(Path(name))
            ]

    @cached_property
    def _csv_states(self) -> Mapping[_FrameKey, Mapping[str, bool]]:
        path = self._find(OCCUPANCY_CSV)
        return _slot_states(read_table(path, _Patch)) if path else {}


def _download() -> list[Path]:
    """The small files come first, so that a fault shows before the gigabyte of frames."""
    return [
        download(BOXES_URL, check_zip),
        download(OCCUPANCY_URL, lambda path: list(read_table(path, _Patch))),
        download(FRAMES_URL, unpack_tar),
    ]


def _day(key: _FrameKey) -> str:
    return key[1].partition("_")[0]


def _parse_name(name: str) -> tuple[_FrameKey, str] | None:
    """The frame that a derived picture comes from, and its slot if it shows just one."""
    if match := _DERIVED_NAME.search(name):
        day_and_hour, minute, camera, slot = match.groups()
        return (f"camera{int(camera)}", day_and_hour + minute), slot
    return None  # the CSV also lists the older CNRPark, which has no whole frames


def _read_patch_list(path: Path) -> Iterator[_Patch]:
    for number, line in read_lines(path).items():
        with blaming(f"{path}, line {number}", "A line holds a slot's picture, then 0 or 1."):
            yield _Patch.model_validate(dict(zip(_Patch.model_fields, line.split(), strict=False)))


def _slot_states(patches: Iterator[_Patch]) -> Mapping[_FrameKey, Mapping[str, bool]]:
    states: dict[_FrameKey, dict[str, bool]] = defaultdict(dict)
    for patch in patches:
        if named := _parse_name(patch.image_url):
            key, slot = named
            states[key][slot] = patch.occupancy
    return states
