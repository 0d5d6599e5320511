"""A user's own footage: one folder of frames, or one video, per camera."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from parkfed.config.recipe import DataConfig
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import IMAGE_SUFFIXES, find_frames, is_litter, natural_key
from parkfed.simulations.datasets.dataset import Split, Truth
from parkfed.simulations.datasets.exports import exported_split, is_export
from parkfed.simulations.datasets.names import camera_name, choose_cameras, data_folder
from parkfed.simulations.datasets.videos import extract_frames
from parkfed.slots.files import read_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.labels import Classes, read_labels
from parkfed.storage.user_files import VIDEO_SUFFIXES, blaming

_LAYOUT = "Give each camera one folder of frames, or one video, in the --data folder."
_NOT_CAMERAS = ("labels", "annotations", "$recycle.bin", "system volume information", "lost+found")
_SLOT_FILES = ("slots.json", "slots.csv")


class Folders:
    def __init__(self, config: DataConfig, classes: Classes) -> None:
        if not config.path:
            raise ParkfedError(f"The recipe names no data. Pass --data DIR.\n{_LAYOUT}")
        self._config, self._classes = config, classes
        self._folder = data_folder(config.path)
        self._sources = _find_cameras(self._folder)

    @cached_property
    def cameras(self) -> Mapping[str, Split]:
        # Choosing before reading spares the decoding of videos that the run leaves out.
        names = choose_cameras(self._sources, self._config.cameras)
        return {name: self._split(self._sources[name]) for name in names}

    def truth(self, camera: str) -> Truth:
        split = self.cameras[camera]
        frames = (*split.train, *split.test)
        slots = _find_slots(self._sources[camera])
        boxes = {frame: self._boxes[frame] for frame in frames if frame in self._boxes}
        return Truth(boxes, slots)

    @cached_property
    def _boxes(self) -> dict[Path, Detections]:
        """All cameras at once: one that shows only people must not look like a one-class set."""
        frames = [frame for source in self._sources.values() for frame in find_frames(source)]
        return read_labels(self._folder, frames, self._classes)

    def _split(self, source: Path) -> Split:
        frames = find_frames(source)
        videos = [source] if source.is_file() else list(filter(_is_video, _entries(source)))
        if not frames and not videos:
            raise ParkfedError(f"{source} holds no JPEG, PNG, WebP or BMP picture.\n{_LAYOUT}")
        if len(videos) + bool(frames) > 1:
            raise ParkfedError(f"{source} holds other footage beside {videos[0].name}.\n{_LAYOUT}")
        _require_utf8([*frames, *videos])
        if videos:
            extracted = extract_frames(videos[0], self._config.video_interval)
            return self._hold_out(find_frames(extracted))
        own = exported_split(source, frames)
        return own if own.train and own.test else self._hold_out(frames)

    def _hold_out(self, frames: list[Path]) -> Split:
        """Any share above 0 holds out a frame, as long as one is left to train on."""
        share = self._config.held_out
        held_out = max(1, round(share * len(frames))) if share else 0
        cut = max(1, len(frames) - held_out)
        return Split(train=frames[:cut], test=frames[cut:])


def _is_a_camera_s_folder(entry: Path) -> bool:
    is_output = entry.name == "runs" or (entry / "run.json").exists()  # as after `--data .`
    return entry.is_dir() and entry.name.casefold() not in _NOT_CAMERAS and not is_output


def _find_cameras(folder: Path) -> dict[str, Path]:
    sources: dict[str, Path] = {}
    for entry in _entries(folder):
        if _is_video(entry) or _is_a_camera_s_folder(entry):
            if (twin := sources.setdefault(_name_of(entry).casefold(), entry)) != entry:
                raise ParkfedError(
                    f"{twin} and {entry} give two cameras one name, letter case aside. Rename one."
                )
        elif entry.suffix.lower() in IMAGE_SUFFIXES:
            raise ParkfedError(f"{entry} lies outside any camera's folder.\n{_LAYOUT}")
    if not sources:
        raise ParkfedError(f"{folder} holds no camera.\n{_LAYOUT}")
    found = [folder] if is_export([entry.name for entry in sources.values()]) else sources.values()
    by_name = {_name_of(source): source for source in found}
    return {name: by_name[name] for name in sorted(by_name, key=natural_key)}


def _name_of(source: Path) -> str:
    return camera_name(source.name if source.is_dir() else source.stem)


def _require_utf8(paths: list[Path]) -> None:
    """A run keeps its frames' paths as text. A zip from Windows can unpack to other bytes."""
    for path in paths:
        if (shown := str(path).encode(errors="replace").decode()) != str(path):
            raise ParkfedError(f"The name {shown} is not UTF-8. Rename it.")


def _find_slots(source: Path) -> Slots | None:
    entries = _entries(source) if source.is_dir() else []
    files = [entry for entry in entries if entry.name.lower() in _SLOT_FILES]
    if len(files) > 1:
        raise ParkfedError(f"{source} holds both {files[0].name} and {files[1].name}. Keep one.")
    return read_slots(files[0]) if files else None


def _entries(folder: Path) -> list[Path]:
    with blaming(folder, _LAYOUT):
        return sorted(entry for entry in folder.iterdir() if not is_litter(Path(entry.name)))


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()
