"""A video as a folder of upright frames in the cache."""

import hashlib
import math
from pathlib import Path

from parkfed.media.frames import encode_jpeg
from parkfed.media.videos import CLOCK_TOLERANCE, timed_frames
from parkfed.storage.cache import cached

_JPEG_QUALITY = 95


def extract_frames(video: Path, interval: float) -> Path:
    """The folder with a frame of each `interval` seconds. A changed file gets a new folder."""
    status = video.stat()
    identity = repr((video.resolve(), status.st_size, status.st_mtime_ns, float(interval)))
    name = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return cached("videos", name, lambda draft: _extract(video, interval, draft), source=video)


def _extract(video: Path, interval: float, folder: Path) -> None:
    last_tick = -1
    for frame in timed_frames(video):
        tick = math.floor((frame.seconds + CLOCK_TOLERANCE) / interval)
        if tick > last_tick:
            last_tick = tick
            jpeg = encode_jpeg(frame.pixels(), _JPEG_QUALITY)
            (folder / f"{tick:06d}.jpg").write_bytes(jpeg)
