"""A real RTSP camera on loopback: mediamtx behind a password, fed with H.264 by PyAV."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Container, Sequence
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self

import av

from parkfed.media.frames import Pixels, resize, size_wh_of
from parkfed.protocol.addresses import free_port

_DEADLINE = 60
_TICKS_A_SECOND = 90_000


class RtspCamera:
    """Loops over RGB frames of one size, `rate` a second. Its `url` holds across restarts.

    with RtspCamera(frames, rate=5) as camera:
        open_source(camera.url, interval=1)
    """

    def __init__(
        self,
        frames: Sequence[Pixels],
        rate: int = 10,
        *,
        password: str = "Gate@4#se!cret",
        key_every: int = 1,
        tls: tuple[Path, Path] | None = None,
        transport: str = "tcp",
        clock: Callable[[float], float] = lambda seconds: seconds,
        cut_short: Container[int] = (),
    ) -> None:
        """`tls` is the paths of a certificate and its key, and makes it an rtsps:// camera.

        It offers that `transport` alone. `clock` gives a frame's timestamp from its true time.
        The frames whose places in the loop are in `cut_short` lose half of their data.
        """
        self._transport, self._clock, self._cut_short = transport, clock, cut_short
        self.password, self.port = password, free_port()
        self._frames, self._rate, self._key_every, self._tls = frames, rate, key_every, tls
        self._scheme = "rtsps" if tls else "rtsp"
        self.url = f"{self._scheme}://viewer:{password}@127.0.0.1:{self.port}/lot"
        self.frames_sent = 0
        self.server: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, size_wh: tuple[int, int] | None = None) -> None:
        """Returns once the stream can be read. H.264 needs an even width and height."""
        self._folder = tempfile.TemporaryDirectory()
        config = Path(self._folder.name, "mediamtx.yml")
        config.write_text(json.dumps(self._settings()))
        self._log = config.with_suffix(".log")
        with self._log.open("w") as log:
            self.server = subprocess.Popen(
                ["mediamtx", config], cwd=config.parent, stdout=log, stderr=log
            )
        self._stopping, self._publishing = Event(), Event()
        size_wh = size_wh or size_wh_of(self._frames[0])
        self._feeder = Thread(target=self._feed, args=[size_wh], daemon=True)
        self._feeder.start()
        deadline = time.monotonic() + _DEADLINE
        while not self._publishing.wait(0.05):
            if self.server.poll() is not None or time.monotonic() > deadline:
                said = self._log.read_text()
                self.stop()
                raise RuntimeError(f"The camera did not start:\n{said}")

    def stop(self) -> None:
        """Like a power cut: readers get no goodbye."""
        if self.server:
            self._stopping.set()
            self.server.kill()
            self.server.wait()
            self._feeder.join()
            self._folder.cleanup()
            self.server = None

    def restart(self, size_wh: tuple[int, int] | None = None) -> None:
        self.stop()
        self.start(size_wh)

    def _settings(self) -> dict[str, Any]:
        address = f"127.0.0.1:{self.port}"
        settings: dict[str, Any] = dict.fromkeys(
            ["api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"], False
        )
        settings |= {
            "rtspTransports": [self._transport],
            "rtspAddress": address,
            "readTimeout": f"{_DEADLINE}s",
            "writeQueueSize": 8192,
            "authInternalUsers": [
                {"user": "feeder", "pass": "feeder", "permissions": [{"action": "publish"}]},
                {"user": "viewer", "pass": self.password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"lot": {}},
        }
        if self._transport == "udp":
            rtp_port = free_port() // 2 * 2  # it must be even, with RTCP on the next
            settings["rtpAddress"] = f"127.0.0.1:{rtp_port}"
            settings["rtcpAddress"] = f"127.0.0.1:{rtp_port + 1}"
        if self._tls:
            settings |= {"rtspEncryption": "strict", "rtspsAddress": address}
            settings |= {"rtspServerCert": str(self._tls[0]), "rtspServerKey": str(self._tls[1])}
        return settings

    def _feed(self, size_wh: tuple[int, int]) -> None:
        while not self._stopping.wait(0.05):
            try:
                self._publish(size_wh)
            except av.FFmpegError:
                continue  # the server is not up yet, or is being stopped

    def _publish(self, size_wh: tuple[int, int]) -> None:
        url = f"{self._scheme}://feeder:feeder@127.0.0.1:{self.port}/lot"
        options = {"rtsp_transport": self._transport, "tls_verify": "0"}
        with av.open(url, "w", format="rtsp", container_options=options) as output:
            quality = {"crf": "12", "preset": "ultrafast", "tune": "zerolatency"}
            stream = output.add_stream("libx264", self._rate, quality | {"g": str(self._key_every)})
            stream.codec_context.width, stream.codec_context.height = size_wh
            stream.codec_context.time_base = Fraction(1, _TICKS_A_SECOND)
            started = time.monotonic()
            for index, pixels in enumerate(cycle(self._frames)):
                frame = av.VideoFrame.from_ndarray(resize(pixels, size_wh))
                frame.pts = round(self._clock(index / self._rate) * _TICKS_A_SECOND)
                is_cut = index % len(self._frames) in self._cut_short
                output.mux([_half_of(each) if is_cut else each for each in stream.encode(frame)])
                self.frames_sent += 1
                self._publishing.set()
                if self._stopping.wait(started + (index + 1) / self._rate - time.monotonic()):
                    return


def _half_of(packet: "av.Packet[Any]") -> "av.Packet[Any]":
    half: av.Packet[Any] = av.Packet(bytes(packet)[: packet.size // 2])
    half.stream, half.time_base = packet.stream, packet.time_base
    half.pts, half.dts = packet.pts, packet.dts
    return half
