"""NDISPark: seven cameras, with boxes on its train and validation pictures."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from parkfed.config.recipe import DataConfig
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames, natural_key
from parkfed.simulations.datasets.dataset import Split, Truth
from parkfed.simulations.datasets.downloads import download, unpack_zip
from parkfed.simulations.datasets.names import data_folder
from parkfed.storage.labels import Classes, read_labels

URL = "https://zenodo.org/records/6560823/files/ndis_park.zip"
_TRAIN, _TEST = "train/imgs", "validation/imgs"


def locate_ndispark(path: str | Path, option: str = "--data") -> Path:
    """The folder that holds its parts. `option` is how the user gave `path`."""
    given = data_folder(path, option)
    folder = given / "ndis_park" if (given / "ndis_park").is_dir() else given
    for part in (_TRAIN, _TEST):
        if not find_frames(folder / part):
            raise ParkfedError(
                f"{folder} has no pictures in {part}.\n"
                f"Point {option} at the folder that ndis_park.zip was unpacked into."
            )
    return folder


class NdisPark:
    """Its third folder, `test`, has counts and no boxes, and is not used."""

    def __init__(self, config: DataConfig, classes: Classes) -> None:
        self._classes = classes
        self._folder = locate_ndispark(config.path or download(URL, unpack_zip))

    @cached_property
    def cameras(self) -> Mapping[str, Split]:
        train, test = self._frames(_TRAIN), self._frames(_TEST)
        return {
            camera: Split(
                train=[frame for frame in train if _camera_of(frame) == camera],
                test=[frame for frame in test if _camera_of(frame) == camera],
            )
            for camera in sorted(set(map(_camera_of, train + test)), key=natural_key)
        }

    def truth(self, camera: str) -> Truth:
        return Truth(
            {frame: boxes for frame, boxes in self._boxes.items() if _camera_of(frame) == camera}
        )

    @cached_property
    def _boxes(self) -> dict[Path, Detections]:
        frames = [frame for split in self.cameras.values() for frame in (*split.train, *split.test)]
        return read_labels(self._folder, frames, self._classes)

    def _frames(self, part: str) -> list[Path]:
        return find_frames(self._folder / part)


def _camera_of(frame: Path) -> str:
    """A picture is named after its camera and its Unix time: 60_1537560142.jpg."""
    return f"camera{frame.stem.partition('_')[0]}"
