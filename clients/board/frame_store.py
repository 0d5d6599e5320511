"""The frames that a board keeps, within limits on size and age.

A file's name begins with when the frame was taken, and its modification time is when it was stored.
Both are by the board's own clock.
"""

import hashlib
import math
import os
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from parkfed.clients.board.clock import BoardClock, Leap
from parkfed.clients.sources.source import Frame
from parkfed.config.deployment import CameraSettings
from parkfed.media.frames import Pixels, encode_jpeg
from parkfed.storage.files import digest, write_atomically

Subset = Literal["unlabelled", "lessons", "held-out"]
"""A frame leaves the first for one of the others, and never moves again."""

_JPEG_QUALITY = 95
_DAY = 86400
_SECONDS_BETWEEN_SWEEPS = 60
_SWEPT_TO = 0.95  # of the limit, so that a full store is not listed for every new frame
_CLOCK_TOLERANCE = 60  # seconds


class _Entry(NamedTuple):
    file: Path
    stored: float
    size: int


class FrameStore:
    """One thread sweeps. Others may add, and other processes may list and move frames."""

    def __init__(self, folder: Path, settings: CameraSettings) -> None:
        self.folder = folder
        self.label_folder = folder / "labels"
        self.clock = BoardClock(folder / "clock.json", self._last_known_time)
        self._last_deleted = folder / "last-deleted"
        self._limits = settings.store
        self._bytes = 0
        self._swept = self._added = -math.inf

    def frames(self, subset: Subset) -> list[Path]:
        """Oldest first, without those near the end of their time, which a run might lose."""
        earliest = self.clock.now() - 0.9 * self._limits.max_days * _DAY
        return [entry.file for entry in self._listing(subset) if entry.stored > earliest]

    def all_frames(self, since: float = 0) -> list[Path]:
        """Oldest first, by when they were taken."""
        frames = sorted(self.folder.glob("*/*.jpg"), key=lambda frame: frame.name)
        return frames[bisect_left(frames, _stamp(since), key=lambda frame: frame.name) :]

    def count(self) -> int:
        return len(self.all_frames())

    def seconds_since_the_last(self) -> float:
        return self.clock.now() - max(self._times_stored(), default=0)

    def offer(self, frame: Frame) -> None:
        """Store it if it comes from a folder or a video, or if the interval has passed."""
        if frame.name or abs(frame.time - self._added) >= self._limits.interval:
            self._added = frame.time
            self.add(frame, "unlabelled")

    def has_had(self, frame: Frame) -> bool:
        """After a restart, a folder gives its files again, and the deleted must not return."""
        if not frame.name or frame.is_new_file:
            return False
        name = _name_of(frame)
        return name <= self._newest_deleted() or self._find(name) is not None

    def add(self, frame: Frame, subset: Subset) -> Path:
        """A frame that is already labelled stays in its subset."""
        name, now = _name_of(frame), self.clock.now()
        if known := self._find(name):
            return self.move([known], subset)[0] if known.parent.name == "unlabelled" else known
        is_fresh = frame.is_new_file or not frame.name
        if (abs(frame.time - now) if is_fresh else frame.time - now) > _CLOCK_TOLERANCE:
            name = f"{_stamp(now)}-{name}"  # it keeps its own time too, to be known again by
        self._write(file := self.folder / subset / name, frame.pixels, now)
        self.clock.save()
        return file

    def rewrite(self, file: Path, pixels: Pixels) -> None:
        """It keeps its age, and loses the labels of what it showed."""
        self._delete_labels(file)
        self._write(file, pixels, file.stat().st_mtime)

    def move(self, frames: Sequence[Path], subset: Subset) -> list[Path]:
        (self.folder / subset).mkdir(exist_ok=True)
        moved = []
        for frame in frames:
            with suppress(FileNotFoundError):  # it was swept meanwhile
                moved.append(frame.rename(self.folder / subset / frame.name))
        return moved

    def delete(self, frames: Sequence[Path]) -> None:
        for frame in frames:
            self._delete_labels(frame)
            frame.unlink(missing_ok=True)
        now = _stamp(min(self.clock.now(), time.time()))
        names = [frame.name for frame in frames if frame.name < now]  # a clock may have been ahead
        if names and max(names) > self._newest_deleted():
            write_atomically(self._last_deleted, max(names))

    def sweep(self) -> None:
        """Quick when there is nothing to do."""
        limit = self._limits.max_megabytes * 1e6
        if self._bytes <= limit and time.monotonic() - self._swept < _SECONDS_BETWEEN_SWEEPS:
            return
        self.clock.tick(self._leap)
        now, labelled = self.clock.now(), sorted(self._labelled(), key=lambda each: each.file.name)
        in_order_of_going = self._listing("unlabelled") + labelled
        total = sum(entry.size for entry in in_order_of_going)
        allowed = limit if total <= limit else limit * _SWEPT_TO
        earliest = now - self._limits.max_days * _DAY
        going = []
        for file, stored, size in in_order_of_going:
            if total > allowed or stored < earliest:
                going.append(file)
                total -= size
            elif stored > now + _CLOCK_TOLERANCE:  # or it would not expire
                _set_time(file, now)
        self.delete(going)
        self._sweep_leftovers(earliest, now + _CLOCK_TOLERANCE)
        self._bytes, self._swept = total, time.monotonic()

    def _sweep_leftovers(self, earliest: float, latest: float) -> None:
        """Their times are by the wall clock, so a label stays as long as its frame does."""
        files = [*self.label_folder.glob("*/*"), *self.folder.glob("*/.*.draft")]
        if not (
            odd := [each.file for each in _entries(files) if not earliest < each.stored < latest]
        ):
            return
        times = {}
        for entry in self._labelled():
            with suppress(FileNotFoundError):
                times[digest(entry.file)] = entry.stored
        for file in odd:
            if stored := times.get(file.name.partition(".")[0]):
                _set_time(file, stored)
            elif file.suffix != ".draft" or math.isinf(
                self._swept
            ):  # a later one may be being written
                file.unlink(missing_ok=True)

    def _leap(self, leap: Leap) -> None:
        for entry in _entries(self.all_frames()):
            if entry.stored >= leap.since:
                _set_time(entry.file, entry.stored + leap.seconds)

    def _write(self, file: Path, pixels: Pixels, stored: float) -> None:
        write_atomically(file, jpeg := encode_jpeg(pixels, _JPEG_QUALITY))
        _set_time(file, stored)
        self._bytes += len(jpeg)

    def _delete_labels(self, frame: Path) -> None:
        if frame.parent.name != "unlabelled":
            with suppress(FileNotFoundError):
                for label in self.label_folder.glob(f"*/{digest(frame)}*"):
                    label.unlink()

    def _newest_deleted(self) -> str:
        return self._last_deleted.read_text("utf-8") if self._last_deleted.exists() else ""

    def _find(self, name: str) -> Path | None:
        plain = (self.folder / subset / name for subset in get_args(Subset))
        return next(chain(filter(Path.exists, plain), self.folder.glob(f"*/*-{name}")), None)

    def _times_stored(self) -> list[float]:
        return [entry.stored for entry in _entries(self.all_frames())]

    def _last_known_time(self) -> float | None:
        """An earlier release kept no clock, and may have stored some frames in the future."""
        times = self._times_stored()
        return max([each for each in times if each <= time.time()] or times, default=None)

    def _labelled(self) -> list[_Entry]:
        return self._listing("lessons") + self._listing("held-out")

    def _listing(self, subset: Subset) -> list[_Entry]:
        return _entries(sorted((self.folder / subset).glob("*.jpg")))


def _entries(files: Sequence[Path]) -> list[_Entry]:
    entries = []
    for file in files:
        with suppress(FileNotFoundError):
            status = file.stat()
            entries.append(_Entry(file, status.st_mtime, status.st_size))
    return entries


def _set_time(file: Path, seconds: float) -> None:
    with suppress(FileNotFoundError):  # it was moved meanwhile
        os.utime(file, (seconds, seconds))


def _name_of(frame: Frame) -> str:
    """In order of time. A folder's file gets the same name when it is read again."""
    origin = hashlib.sha256(ascii(frame.name).encode()).hexdigest()[:8]
    return f"{_stamp(frame.time)}-{origin}.jpg"


def _stamp(seconds: float) -> str:
    return f"{round(seconds * 1000):015d}"
