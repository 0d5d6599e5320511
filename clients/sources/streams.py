"""The cameras that FFmpeg reads: RTSP streams and USB devices."""

import errno
import ssl
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import TypeAlias

import av
from av.container import InputContainer

from parkfed.clients.sources import live
from parkfed.clients.sources.camera_url import CameraUrl
from parkfed.clients.sources.certificates import certificate_fault, pinned_tunnel
from parkfed.clients.sources.logins import LoginRefusedError
from parkfed.errors import ParkfedError
from parkfed.media.damage import DamageTracker
from parkfed.media.videos import DECODER_LIMITS, upright_pixels, video_stream

Packet: TypeAlias = "av.Packet[av.VideoStream]"

USB_SIZE = "1920x1080"
"""A driver takes the nearest that it has. Asked for none, it often gives 640x480."""

_MAX_LAG = 2.0
_UDP_BUFFER_BYTES = 4_000_000  # a key frame comes in one burst
_REFUSED_LOGIN = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)
# Besides RTSP's "461 Unsupported transport": any other error, or an offer of UDP all the same.
_REFUSED_TRANSPORT = (
    av.error.HTTPBadRequestError,
    av.error.HTTPOtherClientError,
    av.error.HTTPServerError,
    av.error.InvalidDataError,
)
_CURES: dict[type[Exception], str] = {
    av.error.HTTPNotFoundError: "It has no such stream. Check the address's path.",
    av.error.ExitError: "It does not answer.",
}


def rtsp_pictures(url: CameraUrl, _wanted: Event) -> Generator[live.Picture]:
    try:
        with (
            pinned_tunnel(url) if url.fingerprint else nullcontext(url) as reachable,
            _open_rtsp(reachable, may_use_udp=not url.is_secure) as container,
        ):
            yield from _pictures(container)
    except _REFUSED_LOGIN:
        raise LoginRefusedError("It refused the login. Check the user and the password.") from None
    except (av.FFmpegError, OSError) as error:
        # FFmpeg's own error quotes the address, with its password.
        raise ParkfedError((url.is_secure and certificate_fault(url)) or _explain(error)) from None


def usb_pictures(device: Path, size: str, _wanted: Event) -> Generator[live.Picture]:
    try:
        with _open_usb(device, size) as container:
            yield from _pictures(container)
    except av.FFmpegError as error:
        raise ParkfedError(_explain(error)) from None


def _open_rtsp(url: CameraUrl, *, may_use_udp: bool) -> InputContainer:
    """TCP comes first, since a lost UDP packet smears the picture."""
    options = {
        "allowed_media_types": "video",  # sound would keep a stalled stream from timing out
        "probesize": "32",  # the least: studying a slow stream first would take several seconds
        "tls_verify": "1",
    }
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    try:
        return _open(url.with_login(), "rtsp", options | {"rtsp_transport": "tcp"})
    except av.FFmpegError as error:
        is_refusal = error.errno == errno.EPROTONOSUPPORT or isinstance(error, _REFUSED_TRANSPORT)
        if not (is_refusal and may_use_udp):
            raise
    options |= {"rtsp_transport": "udp", "buffer_size": str(_UDP_BUFFER_BYTES)}
    return _open(url.with_login(), "rtsp", options)


def _open_usb(device: Path, size: str) -> InputContainer:
    """MJPEG comes first, since USB 2 has room for most cameras' large sizes in no other format."""
    options = {"video_size": size, "framerate": "5"}
    with suppress(av.FFmpegError):
        return _open(str(device), "v4l2", options | {"input_format": "mjpeg"})
    return _open(str(device), "v4l2", options)


def _open(address: str, kind: str, options: dict[str, str]) -> InputContainer:
    return av.open(
        address,
        format=kind,
        container_options=options,
        options=DECODER_LIMITS,
        timeout=live.TIMEOUT,
    )


def _pictures(container: InputContainer) -> Generator[live.Picture]:
    stream = video_stream(container, "The stream")
    damage, last_picture = DamageTracker(), time.monotonic()
    with closing(_with_lags(container.demux(stream))) as packets:
        for packet in without_backlog(packets):
            try:
                for frame in stream.decode(packet) if packet is not None else ():
                    last_picture = time.monotonic()
                    yield live.Picture(partial(upright_pixels, frame), damage.is_damaged(frame))
            except av.InvalidDataError:  # usual until the first key frame
                damage.note_lost_packet()
            if time.monotonic() - last_picture > live.PICTURE_TIMEOUT:
                raise ParkfedError("Its stream cannot be decoded. Use H.264 or H.265.")


def without_backlog(packets: Iterable[tuple[Packet, float]]) -> Iterator["Packet | None"]:
    """None in place of each packet from one that has waited too long to the next key frame."""
    skipping = False
    for packet, lag in packets:
        skipping = lag > _MAX_LAG or (skipping and not packet.is_keyframe)
        yield None if skipping else packet


def _with_lags(packets: Iterable[Packet]) -> Generator[tuple[Packet, float]]:
    """Each with the seconds since it arrived, which a thread that does nothing else notes.

    The camera's own timestamps cannot tell that: they jump, and run slow or fast.
    """
    arrivals: SimpleQueue[tuple[Packet, float] | Exception | None] = SimpleQueue()
    closed = Event()

    def receive() -> None:
        try:
            for packet in packets:
                if packet.size:  # V4L2 empties a spoilt frame, and the decoder would stop at it
                    arrivals.put((packet, time.monotonic()))
                if closed.is_set():
                    break
        except Exception as error:  # noqa: BLE001  (it is raised in the reader's thread)
            arrivals.put(error)
        arrivals.put(None)

    receiver = Thread(target=receive, daemon=True)
    receiver.start()
    try:
        while arrival := arrivals.get():
            if isinstance(arrival, Exception):
                raise arrival
            packet, arrived_at = arrival
            yield packet, time.monotonic() - arrived_at
    finally:
        closed.set()
        receiver.join()  # before the container is closed under it


def _explain(error: av.FFmpegError | OSError) -> str:
    if error.errno == errno.EIO:  # all that FFmpeg says of a failed look-up or handshake
        return "It cannot be reached. Check its name and its port."
    return _CURES.get(type(error), f"{error.strerror or error}.")
