"""A folder that a camera fills, or a picture that it overwrites."""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

from parkfed.clients.sources import live
from parkfed.clients.sources.source import Frame, Gap
from parkfed.media.frames import UnreadableFrameError, natural_key, read_frame, walk_pictures
from parkfed.media.picture_times import named_times

STALE_AFTER = 15 * 60.0  # allows for a slow upload, and for a file server's clock being off
_NAMES_TO_COMPARE = 200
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


def is_stale(taken: float) -> bool:
    """Whether a picture of that Unix time is too old to say what the camera sees now."""
    return time.time() - taken > STALE_AFTER


@dataclass(frozen=True)
class FollowedFolder:
    path: Path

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
                for version, lag in fresh.items():
                    if stop.is_set():
                        return
                    if taken := self._read(version, lag, folder, is_new=are_new):
                        given.add(hash(version))
                        yield taken
                    if isinstance(taken, Frame):
                        times.append(taken.time)
                        overdue = time.monotonic() + _patience(times)
            if time.monotonic() >= overdue:
                yield Gap(time.time(), f"No new picture has come to {self.path}.")
            stop.wait(live.GAP_PERIOD)

    def _scan(self, given: set[int]) -> tuple[set[int], dict[_Version, float]]:
        """Which of the given files are still there, and the others as `_in_order` gives them.

        Times would not tell them apart: a file that is moved in keeps its old one.
        """
        kept: list[_Version] = []
        fresh: list[_Version] = []
        for path in _pictures_in(self.path):
            with suppress(OSError):
                version = _Version.of(path)
                (kept if hash(version) in given else fresh).append(version)
        if not kept and not fresh:  # a network drive is away now and then
            return given, {}
        return set(map(hash, kept)), _in_order(fresh, kept)

    def _read(
        self, version: _Version, lag: float, folder: Path, *, is_new: bool
    ) -> Frame | Gap | None:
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
        stale = is_stale(version.modified) or lag > STALE_AFTER
        return Frame(pixels, version.modified, name, is_new, is_stale=stale)


def _pictures_in(path: Path) -> Iterator[str]:
    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a drive that is away)
        return iter([str(path)])
    return walk_pictures(path)


def _in_order(fresh: Sequence[_Version], kept: Sequence[_Version]) -> dict[_Version, float]:
    """The fresh files in order of time, each with the seconds by which the last is newer.

    Those come from their names, since a backlog that is uploaded late gets new file times.
    """
    if len(fresh) < 2:
        return dict.fromkeys(fresh, 0.0)
    others = kept[:: 1 + len(kept) // _NAMES_TO_COMPARE]  # they help to settle the spelling
    versions = sorted([*fresh, *others], key=lambda version: natural_key(version.path))
    named = named_times([Path(version.path) for version in versions]) or [0.0] * len(versions)
    wanted = set(fresh)
    times = {each: taken for each, taken in zip(versions, named, strict=True) if each in wanted}
    newest = max(times.values())
    return {each: newest - times[each] for each in sorted(times, key=times.__getitem__)}


def _lacks_its_end(picture: Path) -> bool:
    """File servers fill a new file with zeros first, and half a JPEG with those still decodes."""
    content = picture.read_bytes()
    return content.startswith(_JPEG_START) and content.rfind(_JPEG_END) < content.rfind(_JPEG_SCAN)


def _patience(times: deque[float]) -> float:
    steps = [later - earlier for earlier, later in pairwise(sorted(times))]
    return max(_LEAST_PATIENCE, _MISSED_PICTURES * median(steps or [0]))
