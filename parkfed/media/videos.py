"""Decoding video. A frame stays as the decoder made it until someone asks for its pixels."""

import logging
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from parkfed.errors import ParkfedError
from parkfed.media.damage import DamageTracker
from parkfed.media.frames import MAX_PIXELS, Pixels, is_picture, resize

log = logging.getLogger(__name__)

CLOCK_TOLERANCE = 1e-3
"""Some containers round a frame's time to the millisecond."""
DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS)}
"""Also for `av.open`, which decodes a few frames to learn about a stream."""
_CURE = "Convert it to MP4, or give a folder of frames in its place."
_TEXT_ART = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would play a text file as a video
_USUAL_SUFFIXES = re.compile(r"\.(mp4|m4v|mov|mkv|webm|avi|wmv|mpe?g|m?2?ts|dav|h?26[45])", re.I)


@dataclass(frozen=True)
class TimedFrame:
    seconds: float
    """Since the first frame. They never decrease."""
    is_damaged: bool
    decoded: av.VideoFrame
    pixel_aspect: float

    def pixels(self) -> Pixels:
        """As a player shows it: upright, and with square pixels."""
        pixels = upright_pixels(self.decoded)
        if self.pixel_aspect == 1:
            return pixels
        width = round(self.decoded.width * max(1, self.pixel_aspect))
        height = round(self.decoded.height / min(1, self.pixel_aspect))
        is_on_its_side = round(self.decoded.rotation / 90) % 2
        return resize(pixels, (height, width) if is_on_its_side else (width, height))


def is_video(path: Path) -> bool:
    """Whether FFmpeg finds one in it. So is a broken file with a usual name, to be reported."""
    if is_picture(path) or not path.is_file():
        return False
    with suppress(av.FFmpegError), _open(path) as container:
        if _holds_footage(container):
            return True
    return bool(_USUAL_SUFFIXES.fullmatch(path.suffix))


def timed_frames(video: Path) -> Generator[TimedFrame]:
    """Every frame that decodes. Damage costs one warning, after the last."""
    start, seconds, count = None, 0.0, 0
    faults: list[str] = []
    try:
        with _open(video) as container:
            stream = video_stream(container, str(video))
            if not _holds_footage(container):
                raise ParkfedError(f"{video} is not a video. {_CURE}")
            pixel_aspect = _pixel_aspect(stream)
            for count, (frame, is_damaged) in enumerate(_decode(container, stream, faults), 1):
                time = frame.time
                if time is None:  # a raw stream has no clock
                    time = float((count - 1) / (stream.guessed_rate or 1))
                if start is None or time - start < seconds:  # joined recordings restart the clock
                    start = time - seconds
                seconds = max(seconds, time - start)
                yield TimedFrame(seconds, is_damaged, frame, pixel_aspect)
    except av.FFmpegError as error:
        faults.append(str(error.strerror))
    if not count:
        cause = f"cannot be decoded: {faults[0]}" if faults else "holds no frame"
        raise ParkfedError(f"{video} {cause}.\n{_CURE}")
    if faults:
        log.warning("%s is damaged or cut off. The %d frames that decode were read.", video, count)


def _open(video: Path) -> InputContainer:
    # FFmpeg would read the start of a relative path such as 08:00.mp4 as a protocol.
    return av.open(video.absolute(), options=DECODER_LIMITS)


def _holds_footage(container: InputContainer) -> bool:
    """Not text, a still picture or an audio file's cover."""
    name = container.format.name
    if name in _TEXT_ART or name == "image2" or name.endswith("_pipe"):
        return False
    cover = av.stream.Disposition.attached_pic
    return any(not stream.disposition & cover for stream in container.streams.video)


def _pixel_aspect(stream: av.VideoStream) -> float:
    """A pixel's width over its height. An absurd one is a fault of the file."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if 1 / 3 <= aspect <= 3 else 1


def _decode(
    container: InputContainer, stream: av.VideoStream, faults: list[str]
) -> Iterator[tuple[av.VideoFrame, bool]]:
    """Each frame and whether it is damaged. What goes wrong is added to `faults`."""
    damage, lost_pts = DamageTracker(), None
    for packet in _packets(container, stream, faults):
        try:
            for frame in stream.decode(packet):
                if frame.is_corrupt and not faults:
                    faults.append("a frame is damaged")
                yield frame, damage.is_damaged(frame)
                if lost_pts is not None and frame.pts is not None and frame.pts < lost_pts:
                    damage.note_lost_packet()  # a key frame from before the loss can come out late
                else:
                    lost_pts = None
        except av.FFmpegError as error:
            faults[:] = faults or [str(error.strerror)]
            damage.note_lost_packet()
            lost_pts = packet.pts if packet else None


def _packets(
    container: InputContainer, stream: av.VideoStream, faults: list[str]
) -> Iterator["av.Packet[av.VideoStream] | None"]:
    try:
        yield from container.demux(stream)
    except av.FFmpegError as error:
        faults.append(str(error.strerror))
        yield None  # brings out the frames that the decoder still holds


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
