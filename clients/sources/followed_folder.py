"""A folder that a camera fills, or a picture that it overwrites."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

from parkfed.clients.sources import live
from parkfed.clients.sources.masks import Masks
from parkfed.clients.sources.source import Frame, Gap
from parkfed.media.frames import (
    IMAGE_SUFFIXES,
    UnreadableFrameError,
    is_litter,
    natural_key,
    read_frame,
)

_WRITING_TIME = 10.0  # a broken file that changed more recently than this may yet be finished
_LEAST_PATIENCE = 60.0
_MISSED_PICTURES = 3
_REMEMBERED_TIMES = 16
_REST_PER_SCAN_SECOND = 10  # a huge folder is scanned less often, to leave the CPU to others
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


class _Version(NamedTuple):
    path: str
    modified: float
    size: int

    @classmethod
    def of(cls, path: str) -> "_Version":
        status = os.stat(path)  # noqa: PTH116  (a Path for each file would slow the scan)
        return cls(path, status.st_mtime, status.st_size)


@dataclass(frozen=True)
class FollowedFolder:
    path: Path
    masks: Masks

    def frames(self, stop: Event) -> Iterator[Frame | Gap]:
        folder = self.path if self.path.is_dir() else self.path.parent
        given: set[int] = set()
        times: deque[float] = deque(maxlen=_REMEMBERED_TIMES)
        scan_due = overdue = time.monotonic()
        while not stop.is_set():
            if (started := time.monotonic()) >= scan_due:
                are_new = bool(given)
                given, fresh = self._scan(given)
                scan_due = started + _REST_PER_SCAN_SECOND * (time.monotonic() - started)
                for version in fresh:
                    if stop.is_set():
                        return
                    if taken := self._read(version, folder, is_new=are_new):
                        given.add(hash(version))
                        yield taken
                    if isinstance(taken, Frame):
                        times.append(taken.time)
                        overdue = time.monotonic() + _patience(times)
            if time.monotonic() >= overdue:
                yield Gap(time.time(), f"No new picture has come to {self.path}.")
            stop.wait(live.GAP_PERIOD)

    def _scan(self, given: set[int]) -> tuple[set[int], list[_Version]]:
        """What is still there of the given files, so that deleted ones cost no memory, and the
        others. Times would not tell them apart: a file that is moved in keeps its old one."""
        kept, fresh = set(), []
        for path in _pictures_in(self.path):
            with suppress(OSError):
                version = _Version.of(path)
                if hash(version) in given:
                    kept.add(hash(version))
                else:
                    fresh.append(version)
        is_away = not kept and not fresh  # as a network drive is, now and then
        return given if is_away else kept, sorted(fresh, key=lambda new: natural_key(new.path))

    def _read(self, version: _Version, folder: Path, *, is_new: bool) -> Frame | Gap | None:
        """None while the file is being written, or if it has gone."""
        path = Path(version.path)
        is_recent = abs(time.time() - version.modified) < _WRITING_TIME
        try:
            pixels = read_frame(path)
            if (is_recent and _lacks_its_end(path)) or _Version.of(version.path) != version:
                return None
        except (UnreadableFrameError, OSError) as error:
            return None if is_recent or not path.exists() else Gap(time.time(), str(error))
        name = path.relative_to(folder).as_posix()
        return Frame(self.masks.black_out(pixels), version.modified, name, is_new)


def _pictures_in(path: Path) -> Iterator[str]:
    """Unlike `find_frames`, it builds no list, and lets folders vanish meanwhile."""
    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a drive that is away)
        yield str(path)
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not is_litter(Path(name))]
        for name in map(Path, names):
            if name.suffix.lower() in IMAGE_SUFFIXES and not is_litter(name):
                yield f"{folder}/{name}"


def _lacks_its_end(picture: Path) -> bool:
    """File servers fill a new file with zeros first, and half a JPEG with those still decodes."""
    content = picture.read_bytes()
    return content.startswith(_JPEG_START) and content.rfind(_JPEG_END) < content.rfind(_JPEG_SCAN)


def _patience(times: deque[float]) -> float:
    steps = [later - earlier for earlier, later in pairwise(sorted(times))]
    return max(_LEAST_PATIENCE, _MISSED_PICTURES * median(steps or [0]))
