"""A user's own footage: a folder of frames or a video for each camera, or just one of those."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from parkfed.config.recipe import DataConfig
from parkfed.detections import Detections
from parkfed.errors import ParkfedError
from parkfed.media.frames import find_frames, is_litter, is_picture, natural_key
from parkfed.media.videos import is_video
from parkfed.simulations.datasets.dataset import Split, Truth
from parkfed.simulations.datasets.exports import exported_split, is_export
from parkfed.simulations.datasets.names import camera_name, choose_cameras, data_folder
from parkfed.simulations.datasets.videos import extract_frames
from parkfed.slots.files import SUFFIXES, read_slots
from parkfed.slots.outlines import Slots
from parkfed.storage.labels import Classes, read_labels
from parkfed.storage.user_files import blaming

_LAYOUT = "Give each camera one folder of frames, or one video, in the --data folder."
_NOT_CAMERAS = ("labels", "annotations")
_SLOT_FILES = [f"slots{suffix}" for suffix in SUFFIXES]
_DATED = re.compile(r"(19|20)\d\d\D?[01]\d\D?[0-3]\d|\d\d\D\d\d\D(19|20)\d\d")

log = logging.getLogger(__name__)


class Folders:
    def __init__(self, config: DataConfig, classes: Classes) -> None:
        if not config.path:
            raise ParkfedError(f"The recipe names no data. Pass --data DIR.\n{_LAYOUT}")
        self._config, self._classes = config, classes
        given = Path(config.path).expanduser().resolve()
        if given.is_file():
            if not is_video(given):
                raise ParkfedError(f"{given} is neither a folder nor a video.\n{_LAYOUT}")
            self._folder, self._sources = given, {_name_of(given): given}
        else:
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
        videos = [source] if source.is_file() else _videos_in(source, frames)
        if not frames and not videos:
            raise ParkfedError(f"{source} holds no picture and no video.\n{_LAYOUT}")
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
    entries = _entries(folder)
    pictures = list(filter(is_picture, entries))
    sources: dict[str, Path] = {}
    for entry in [*filter(_is_a_camera_s_folder, entries), *_videos_in(folder, pictures)]:
        if (twin := sources.setdefault(_name_of(entry).casefold(), entry)) != entry:
            raise ParkfedError(
                f"{twin} and {entry} give two cameras one name, letter case aside. Rename one."
            )
    names = [entry.name for entry in sources.values()]
    are_days = bool(names) and all(map(_DATED.fullmatch, names))
    if pictures and sources and not are_days:
        raise ParkfedError(f"{pictures[0]} lies outside any camera's folder.\n{_LAYOUT}")
    if not pictures and not sources:
        raise ParkfedError(f"{folder} holds no camera.\n{_LAYOUT}")
    found = [folder] if pictures or are_days or is_export(names) else sources.values()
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
    """In a camera's folder, or beside a video that has a folder to itself."""
    folder = source if source.is_dir() else source.parent
    files = [entry for entry in _entries(folder) if entry.name.lower() in _SLOT_FILES]
    if files and source.is_file() and _videos_in(folder, []) != [source]:
        log.warning("%s is not used, as it could be for another video than %s.", files[0], source)
        return None
    if len(files) > 1:
        raise ParkfedError(f"{source} holds both {files[0].name} and {files[1].name}. Keep one.")
    return read_slots(files[0]) if files else None


def _entries(folder: Path) -> list[Path]:
    with blaming(folder, _LAYOUT):
        return sorted(entry for entry in folder.iterdir() if not is_litter(Path(entry.name)))


def _videos_in(folder: Path, frames: Sequence[Path]) -> list[Path]:
    """FFmpeg is not asked about the frames' label files, which may be thousands."""
    stems = {frame.stem for frame in frames}
    entries = (e for e in _entries(folder) if e.suffix.lower() != ".txt" or e.stem not in stems)
    return list(filter(is_video, entries))
