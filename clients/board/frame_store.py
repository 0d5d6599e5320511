"""The frames that a board keeps, within limits on size and age."""

import hashlib
import json
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from parkfed.clients.sources.source import Frame
from parkfed.config.deployment import CameraSettings
from parkfed.media.frames import encode_jpeg
from parkfed.storage.files import write_atomically

Pile = Literal["unlabelled", "lessons", "held-out"]
"""A frame leaves the first for one of the others, and never moves again."""

_JPEG_QUALITY = 95
_DAY = 86400
_SECONDS_BETWEEN_SWEEPS = 60
_SWEPT_TO = 0.95  # of the limit, so that a full store is not listed for every new frame


class FrameStore:
    """One thread sweeps. Others may add, and other processes may list and move between piles."""

    def __init__(self, folder: Path, settings: CameraSettings) -> None:
        self._folder = folder
        self._last_deleted = folder / "last-deleted"
        self._masks = json.dumps(settings.masks)
        self._limits = settings.store
        self._bytes = 0
        self._swept = self._added = -float("inf")

    def frames(self, pile: Pile) -> list[Path]:
        """Oldest first, without those near the end of their time, which a run might lose."""
        earliest = time.time() - 0.9 * self._limits.max_days * _DAY
        return [frame for frame, stored, _ in self._listing(pile) if stored > earliest]

    def all_frames(self, since: float = 0) -> list[Path]:
        """Oldest first, by when they were taken."""
        frames = sorted(self._folder.glob("*/*.jpg"), key=lambda frame: frame.name)
        return frames[bisect_left(frames, _stamp(since), key=lambda frame: frame.name) :]

    def count(self) -> int:
        return len(self.all_frames())

    def seconds_since_the_last(self) -> float:
        times = [stored for pile in get_args(Pile) for _, stored, _ in self._listing(pile)]
        return time.time() - max(times, default=0)

    def offer(self, shot: Frame) -> None:
        """Store it if it comes from a folder or a video, or if the interval has passed."""
        if shot.name or abs(shot.time - self._added) >= self._limits.interval:
            self._added = shot.time
            self.add(shot, "unlabelled")

    def has_had(self, shot: Frame) -> bool:
        """After a restart, a folder gives its files again, and the deleted must not return."""
        if not shot.name or shot.is_new_file:
            return False
        name = _name_of(shot)
        return name <= self._newest_deleted() or self._find(name) is not None

    def add(self, shot: Frame, pile: Pile) -> Path:
        """A frame that is already labelled stays in its pile."""
        if known := self._find(_name_of(shot)):
            return self.move([known], pile)[0] if known.parent.name == "unlabelled" else known
        jpeg = encode_jpeg(shot.pixels, _JPEG_QUALITY)
        write_atomically(frame := self._folder / pile / _name_of(shot), jpeg)
        self._bytes += len(jpeg)
        return frame

    def move(self, frames: Sequence[Path], pile: Pile) -> list[Path]:
        (self._folder / pile).mkdir(exist_ok=True)
        moved = []
        for frame in frames:
            with suppress(FileNotFoundError):  # it was swept meanwhile
                moved.append(frame.rename(self._folder / pile / frame.name))
        return moved

    def forget_if_masks_changed(self) -> None:
        """Or a region that is now masked could still be sent to the oracle."""
        record = self._folder / "masks.json"
        if not record.exists() or record.read_text("utf-8") != self._masks:
            self._delete(self.all_frames())
            write_atomically(record, self._masks)

    def sweep(self) -> None:
        """Quick when there is nothing to do."""
        limit = self._limits.max_megabytes * 1e6
        if self._bytes <= limit and time.monotonic() - self._swept < _SECONDS_BETWEEN_SWEEPS:
            return
        labelled = self._listing("lessons") + self._listing("held-out")
        in_order_of_going = self._listing("unlabelled") + sorted(labelled, key=lambda f: f[0].name)
        total = sum(size for _, _, size in in_order_of_going)
        allowed = limit if total <= limit else limit * _SWEPT_TO
        earliest = time.time() - self._limits.max_days * _DAY
        going = []
        for frame, stored, size in in_order_of_going:
            if total > allowed or stored < earliest:
                going.append(frame)
                total -= size
        self._delete(going)
        for leftover in [*self._folder.glob("labels/*/*"), *self._folder.glob("*/.*.draft")]:
            with suppress(FileNotFoundError):
                if leftover.stat().st_mtime < earliest:
                    leftover.unlink()
        self._bytes, self._swept = total, time.monotonic()

    @property
    def label_folder(self) -> Path:
        return self._folder / "labels"

    def _delete(self, frames: Sequence[Path]) -> None:
        for frame in frames:
            frame.unlink(missing_ok=True)
        now = _stamp(time.time())
        names = [frame.name for frame in frames if frame.name < now]  # a clock may have been ahead
        if names and max(names) > self._newest_deleted():
            write_atomically(self._last_deleted, max(names))

    def _newest_deleted(self) -> str:
        return self._last_deleted.read_text("utf-8") if self._last_deleted.exists() else ""

    def _find(self, name: str) -> Path | None:
        return next(filter(Path.exists, (self._folder / p / name for p in get_args(Pile))), None)

    def _listing(self, pile: Pile) -> list[tuple[Path, float, int]]:
        """Each frame, when it was stored, and its size."""
        listing = []
        for frame in sorted((self._folder / pile).glob("*.jpg")):
            with suppress(FileNotFoundError):
                status = frame.stat()
                listing.append((frame, status.st_mtime, status.st_size))
        return listing


def _name_of(shot: Frame) -> str:
    """In order of time. A folder's file gets the same name when it is read again."""
    origin = hashlib.sha256(ascii(shot.name).encode()).hexdigest()[:8]
    return f"{_stamp(shot.time)}-{origin}.jpg"


def _stamp(seconds: float) -> str:
    return f"{round(seconds * 1000):015d}"
