"""A video as a folder of upright frames in the cache."""

import hashlib
import math
from pathlib import Path

import numpy as np

from parkfed.errors import ParkfedError
from parkfed.files import build_once, cache_dir
from parkfed.frames import encode_jpeg

_JPEG_QUALITY = 95
_CLOCK_TOLERANCE = 1e-3  # some containers round a frame's time to the millisecond


def extract_frames(video: Path, interval: float) -> Path:
    """The folder with a frame of each `interval` seconds. A changed file gets a new folder."""
    status = video.stat()
    identity = repr((video.resolve(), status.st_size, status.st_mtime_ns, float(interval)))
    folder = cache_dir() / "videos" / hashlib.sha256(identity.encode()).hexdigest()[:16]
    return build_once(folder, lambda draft: _extract(video, interval, draft))


def _extract(video: Path, interval: float, folder: Path) -> None:
    import av

    cure = "Convert it to MP4, or give a folder of frames in its place."
    start, last_tick = None, -1
    try:
        with av.open(video) as container:
            if not container.streams.video:
                raise ParkfedError(f"{video} holds no video. {cure}")
            stream = container.streams.video[0]
            for index, frame in enumerate(container.decode(stream)):
                time = frame.time if frame.pts is not None else index / (stream.guessed_rate or 1)
                start = time if start is None else start
                tick = math.floor((time - start + _CLOCK_TOLERANCE) / interval)
                if tick > last_tick:
                    last_tick = tick
                    upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    jpeg = encode_jpeg(upright.astype(np.uint8), _JPEG_QUALITY)
                    (folder / f"{tick:06d}.jpg").write_bytes(jpeg)
    except av.FFmpegError as error:
        raise ParkfedError(f"{video} cannot be decoded: {error.strerror}.\n{cure}") from error
    if start is None:
        raise ParkfedError(f"{video} holds no frame. {cure}")
