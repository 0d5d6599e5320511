"""Footage that is already whole: a video file, or pictures."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from parkfed.clients.sources import live
from parkfed.clients.sources.followed_folder import is_stale
from parkfed.clients.sources.source import Frame, Gap
from parkfed.errors import ParkfedError, first_line
from parkfed.media.frames import UnreadableFrameError, read_frame
from parkfed.media.picture_times import picture_times
from parkfed.media.videos import CLOCK_TOLERANCE, timed_frames


@dataclass(frozen=True)
class Pictures:
    folder: Path
    paths: Sequence[Path]
    interval: float

    def frames(self, stop: Event) -> Iterator[Frame | Gap]:
        for path, seconds in zip(self.paths, picture_times(self.paths, self.interval), strict=True):
            if stop.is_set():
                return
            try:
                pixels = read_frame(path)
            except UnreadableFrameError as error:
                yield Gap(seconds, str(error))
            else:
                name = path.relative_to(self.folder).as_posix()
                yield Frame(pixels, seconds, name)


@dataclass(frozen=True)
class Video:
    path: Path
    interval: float

    def frames(self, stop: Event) -> Iterator[Frame]:
        due = 0.0
        for frame in timed_frames(self.path):
            if stop.is_set():
                return
            if frame.seconds + CLOCK_TOLERANCE >= due:
                due = frame.seconds + self.interval
                pixels = frame.pixels()
                yield Frame(pixels, frame.seconds, is_damaged=frame.is_damaged)


@dataclass(frozen=True)
class FollowedVideo:
    """A video in a live camera's place, which has nothing more to show after its end."""

    video: Video

    def frames(self, stop: Event) -> Iterator[Frame | Gap]:
        path = self.video.path
        reason = f"{path} has been played to its end."
        try:
            # The same names and times after a restart, so that a store knows what it has had.
            start = path.stat().st_mtime
            for frame in self.video.frames(stop):
                name, taken = f"{path.name}#t={frame.time:.3f}", start + frame.time
                yield replace(frame, time=taken, name=name, is_stale=is_stale(start))
        except (ParkfedError, OSError) as error:
            reason = first_line(error)
        while not stop.is_set():
            yield Gap(time.time(), reason)
            stop.wait(live.GAP_PERIOD)
