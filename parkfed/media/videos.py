"""Decoding video. A frame stays as the decoder made it until someone asks for its pixels."""

from collections.abc import Generator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from parkfed.errors import ParkfedError
from parkfed.media.frames import MAX_PIXELS, Pixels

CLOCK_TOLERANCE = 1e-3
"""Some containers round a frame's time to the millisecond."""
DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS)}
"""Also for `av.open`, which decodes a few frames to learn about a stream."""


def timed_frames(video: Path) -> Generator[tuple[float, av.VideoFrame]]:
    """Each frame, with its seconds since the first. They never decrease."""
    cure = "Convert it to MP4, or give a folder of frames in its place."
    start, seconds = None, 0.0
    try:
        # FFmpeg would read the start of a relative path such as 08:00.mp4 as a protocol.
        with av.open(video.absolute(), options=DECODER_LIMITS) as container:
            stream = video_stream(container, str(video))
            for index, frame in enumerate(container.decode(stream)):
                time = frame.time if frame.pts is not None else index / (stream.guessed_rate or 1)
                if start is None or time - start < seconds:  # joined recordings restart the clock
                    start = time - seconds
                seconds = max(seconds, float(time - start))
                yield seconds, frame
    except av.FFmpegError as error:
        raise ParkfedError(f"{video} cannot be decoded: {error.strerror}.\n{cure}") from error
    if start is None:
        raise ParkfedError(f"{video} holds no frame. {cure}")


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The first one, with a decoder that refuses frames that are too large."""
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise ParkfedError(f"{name} holds no video that can be decoded. Use H.264 or H.265.")
    stream = container.streams.video[0]
    if stream.width * stream.height > MAX_PIXELS:
        raise ParkfedError(f"{name} has over {MAX_PIXELS:,} pixels. Lower its resolution.")
    stream.codec_context.options = dict(DECODER_LIMITS)  # the size may change later
    return stream


def upright_pixels(frame: av.VideoFrame) -> Pixels:
    turned = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    return np.ascontiguousarray(turned, np.uint8)
