"""The cameras that FFmpeg reads: RTSP streams and USB devices."""

import errno
import math
import ssl
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from threading import Event

import av

from parkfed.clients.sources import live
from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.errors import ParkfedError
from parkfed.media.damage import DamageTracker
from parkfed.media.videos import DECODER_LIMITS, upright_pixels, video_stream

_MAX_LAG = 2.0
_CLOCK_RATIO = 0.999  # a camera's clock may run this slowly without it counting as lag
_CURES = {
    av.error.HTTPUnauthorizedError: "It refused the login. Check the user and the password.",
    av.error.HTTPNotFoundError: "It has no such stream. Check the address's path.",
    av.error.ExitError: "It does not answer.",
}


def rtsp_pictures(url: CameraUrl, _wanted: Event) -> Generator[live.Picture]:
    options = {
        "rtsp_transport": "tcp",  # lost UDP packets would smear the picture
        "allowed_media_types": "video",  # sound would keep a stalled stream from timing out
        "probesize": "32",  # the least: studying a slow stream first would take several seconds
        "tls_verify": "1",
    }
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    return _pictures(url.with_login(), "rtsp", options)


def usb_pictures(device: Path, _wanted: Event) -> Generator[live.Picture]:
    return _pictures(str(device), "v4l2", {})


def without_backlog(
    packets: Iterable["av.Packet[av.VideoStream]"], clock: Callable[[], float] = time.monotonic
) -> Iterator["av.Packet[av.VideoStream]"]:
    """Skips to the next key frame whenever the decoder has fallen behind the camera."""
    least_delay, lag, skipping = math.inf, 0.0, False
    for packet in packets:
        if packet.dts is not None:
            delay = clock() * _CLOCK_RATIO - float(packet.dts * packet.time_base)
            least_delay = min(least_delay, delay)
            lag = delay - least_delay
        if lag > live.PICTURE_TIMEOUT:
            raise ParkfedError("Its stream fell behind. Lower its resolution or frame rate.")
        skipping = not packet.is_keyframe and (skipping or lag > _MAX_LAG)
        if not skipping:
            yield packet


def _pictures(address: str, kind: str, options: dict[str, str]) -> Generator[live.Picture]:
    try:
        with av.open(
            address,
            format=kind,
            container_options=options,
            options=DECODER_LIMITS,
            timeout=live.TIMEOUT,
        ) as container:
            stream = video_stream(container, "The stream")
            damage, last_picture = DamageTracker(), time.monotonic()
            for packet in without_backlog(container.demux(stream)):
                try:
                    for frame in stream.decode(packet):
                        last_picture = time.monotonic()
                        yield live.Picture(partial(upright_pixels, frame), damage.is_damaged(frame))
                except av.InvalidDataError:  # usual until the first key frame
                    damage.note_lost_packet()
                if time.monotonic() - last_picture > live.PICTURE_TIMEOUT:
                    raise ParkfedError("Its stream cannot be decoded. Use H.264 or H.265.")
    except av.FFmpegError as error:
        # FFmpeg's own error quotes the address, with its password.
        raise ParkfedError(_explain(error)) from None


def _explain(error: av.FFmpegError) -> str:
    if error.errno == errno.EIO:  # all that FFmpeg says of a failed look-up or handshake
        return "It cannot be reached. Check its name and, for rtsps://, its certificate."
    return _CURES.get(type(error), f"{error.strerror}.")
