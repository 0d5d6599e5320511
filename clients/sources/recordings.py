"""Footage that is already whole: a video file, or pictures."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from parkfed.clients.sources import live
from parkfed.clients.sources.masks import Masks
from parkfed.clients.sources.picture_times import picture_times
from parkfed.clients.sources.source import Frame, Gap
from parkfed.errors import ParkfedError, first_line
from parkfed.media.frames import UnreadableFrameError, read_frame
from parkfed.media.videos import CLOCK_TOLERANCE, timed_frames, upright_pixels


@dataclass(frozen=True)
class Pictures:
    folder: Path
    paths: Sequence[Path]
    interval: float
    masks: Masks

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
                yield Frame(self.masks.black_out(pixels), seconds, name)


@dataclass(frozen=True)
class Video:
    path: Path
    interval: float
    masks: Masks

    def frames(self, stop: Event) -> Iterator[Frame]:
        due = 0.0
        for seconds, frame in timed_frames(self.path):
            if stop.is_set():
                return
            if seconds + CLOCK_TOLERANCE >= due:
                due = seconds + self.interval
                yield Frame(self.masks.black_out(upright_pixels(frame)), seconds)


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
            for shot in self.video.frames(stop):
                yield Frame(shot.pixels, start + shot.time, f"{path.name}#t={shot.time:.3f}")
        except (ParkfedError, OSError) as error:
            reason = first_line(error)
        while not stop.is_set():
            yield Gap(time.time(), reason)
            stop.wait(live.GAP_PERIOD)
