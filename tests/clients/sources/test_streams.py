import errno
import hashlib
import os
import signal
import socket
import socketserver
from base64 import b64encode
from contextlib import suppress
from http.client import parse_headers
from threading import Thread
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np
import pytest

from benchmarks.rtsp_camera import RtspCamera
from parkfed.clients.sources import live
from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.sources.streams import without_backlog
from tests.clients.sources.footage import (
    LEFT_HALF,
    has_only_its_left_half_black,
    jpeg,
    number_of,
    numbered,
)
from tests.programs import needs_mediamtx

FRAMES = [numbered(number) for number in range(20)]
RTP_PERIOD = 2**32 / 90_000  # seconds after which its timestamps come round again


@pytest.fixture
def camera():
    with RtspCamera(FRAMES, rate=25, key_every=5) as running:
        yield running


@needs_mediamtx
def test_a_camera_that_dies_gives_gaps_and_may_come_back_at_another_size(camera, read, capfd):
    reader = read(camera.url, masks=[LEFT_HALF])
    before = reader.next(Frame)
    camera.stop()
    for _ in range(2):
        reader.next(Gap, lambda gap: "Connection refused" in gap.reason)
    camera.start((128, 72))
    after = reader.next(Frame)
    assert (before.pixels.shape, after.pixels.shape) == ((48, 64, 3), (72, 128, 3))
    assert all(has_only_its_left_half_black(s) for s in reader.seen if isinstance(s, Frame))
    gaps = [item for item in reader.seen if isinstance(item, Gap)]
    assert camera.password not in repr((gaps, capfd.readouterr()))


@needs_mediamtx
def test_a_camera_that_stalls_is_connected_to_again(camera, read, monkeypatch):
    monkeypatch.setattr(live, "TIMEOUT", 1)
    reader = read(camera.url)
    reader.next(Frame)
    camera.server.send_signal(signal.SIGSTOP)
    reader.next(Gap)
    camera.server.send_signal(signal.SIGCONT)
    reader.next(Frame)


@needs_mediamtx
def test_a_slow_reader_skips_what_it_missed(read):
    with RtspCamera([numbered(0)] * 100, rate=25) as camera:
        reader = read(camera.url)
        reader.next(Frame)
        sent = camera.frames_sent
        reader.wait_until(lambda: camera.frames_sent > sent + 30)
        camera.stop()
        reader.seen.clear()
        reader.next(Gap)
    assert len(reader.seen) < 15


@needs_mediamtx
def test_the_frames_are_the_cameras(camera, read):
    reader = read(camera.url)
    assert len({number_of(reader.next(Frame)) for _ in range(10)} & set(range(20))) > 1


@needs_mediamtx
def test_a_wrong_password_is_named_and_not_shown(camera, read, capfd):
    gap = read(camera.url.replace(camera.password, "hunter2")).next(Gap)
    assert "Check the user and the password" in gap.reason
    assert "hunter2" not in repr((gap, capfd.readouterr()))


@needs_mediamtx
def test_a_stream_with_too_many_pixels_is_refused(camera, read, monkeypatch):
    monkeypatch.setattr("parkfed.media.videos.MAX_PIXELS", 1000)
    assert "over 1,000 pixels" in read(camera.url).next((Frame, Gap)).reason


@needs_mediamtx
def test_rtsps_needs_a_trusted_certificate(read, certificate, monkeypatch):
    with RtspCamera(FRAMES, rate=25, tls=certificate) as camera:
        assert "certificate" in read(camera.url).next((Frame, Gap)).reason
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        read(camera.url).next(Frame)


def test_a_device_that_is_no_camera_gives_gaps(read):
    ends = os.openpty()
    device = os.ttyname(ends[1])
    assert f"No picture from {device}" in read(device).next(Gap).reason
    for end in ends:
        os.close(end)


@pytest.mark.parametrize(
    ("address", "size", "has_mjpeg"),
    [("/dev/null", "1920x1080", True), ("/dev/null#size=640x480", "640x480", False)],
)
def test_a_usb_camera_is_asked_for_a_size(read, monkeypatch, tmp_path, address, size, has_mjpeg):
    (tmp_path / "camera.mjpeg").write_bytes(jpeg(3))
    opened, real_open = [], av.open

    def open_device(_, format, container_options, **__):
        if container_options.get("input_format") == "mjpeg" and not has_mjpeg:
            raise av.error.ArgumentError(errno.EINVAL, "Invalid argument")
        opened.append((format, container_options["video_size"]))
        return real_open(tmp_path / "camera.mjpeg")

    monkeypatch.setattr(av, "open", open_device)
    assert number_of(read(address).next(Frame)) == 3
    assert opened[0] == ("v4l2", size)


@needs_mediamtx
def test_a_factory_certificate_is_trusted_by_its_fingerprint_alone(read, factory_certificate):
    files, fingerprint = factory_certificate
    with RtspCamera(FRAMES, rate=25, tls=files) as camera:
        for pin, fault in [("", "is not trusted"), (f"#sha256={'0' * 64}", "has changed")]:
            reason = read(camera.url + pin).next((Frame, Gap)).reason
            assert fault in reason
            assert reason.endswith(f"#sha256={fingerprint}")
        reader = read(f"{camera.url}#sha256={fingerprint}")
        assert len({number_of(reader.next(Frame)) for _ in range(10)}) > 1
        camera.restart((128, 72))
        reader.next(Frame, lambda frame: frame.pixels.shape == (72, 128, 3))


@needs_mediamtx
def test_a_camera_that_offers_udp_alone_is_read(read):
    with RtspCamera(FRAMES, rate=25, transport="udp") as camera:
        assert isinstance(read(camera.url).next((Frame, Gap)), Frame)


@needs_mediamtx
@pytest.mark.parametrize(
    "clock",
    [
        lambda seconds: seconds / 100,
        lambda seconds: seconds + 3600 * int(seconds * 2),
        lambda seconds: seconds + (RTP_PERIOD - 3600) * int(seconds * 2),
    ],
    ids=["slow", "jumps forward", "jumps back"],
)
def test_frames_go_on_whatever_the_cameras_timestamps(read, clock):
    with RtspCamera(FRAMES, rate=25, key_every=5, clock=clock) as camera:
        reader = read(camera.url)
        reader.next(Frame)
        sent = camera.frames_sent
        reader.next(Frame, lambda frame: camera.frames_sent > sent + 60 and number_of(frame) % 5)
    assert [item for item in reader.seen if isinstance(item, Gap) or item.is_damaged] == []


@needs_mediamtx
def test_frames_are_damaged_from_a_loss_until_the_next_key_frame(read):
    noise = np.random.default_rng(0).integers(0, 256, (10, 96, 128, 3), np.uint8)
    with RtspCamera(list(noise), rate=25, key_every=10, cut_short={3}) as camera:
        reader = read(camera.url)
        for is_damaged in (True, False, True):
            reader.next(Frame, lambda frame, wanted=is_damaged: frame.is_damaged == wanted)
    assert all(isinstance(item, Frame) for item in reader.seen)


@pytest.mark.parametrize("key_every", [1, 20])
def test_a_slow_decoder_skips_to_a_key_frame_and_has_no_growing_lag(key_every):
    now, lags = 0.0, {}

    def ten_a_second():
        for index in range(1000):
            yield SimpleNamespace(index=index, is_keyframe=index % key_every == 0), now - index / 10

    for packet in filter(None, without_backlog(ten_a_second())):
        assert packet.is_keyframe or packet.index - 1 in lags
        lags[packet.index] = now - packet.index / 10
        now = max(now, packet.index / 10) + 0.3
    assert max(lags.values()) <= 2
    assert max(lags) > 970


class Sha256Front(socketserver.StreamRequestHandler):
    """Demands a SHA-256 digest, as newer cameras do and mediamtx cannot, and then passes on."""

    def handle(self):
        server = self.server
        with socket.create_connection(("127.0.0.1", server.camera.port)) as camera:
            Thread(target=self.pass_back, args=[camera], daemon=True).start()
            while (first := self.rfile.readline().decode("latin-1")).endswith("RTSP/1.0\r\n"):
                headers = parse_headers(self.rfile)
                if self.is_logged_in(first.split()[0], headers["Authorization"]):
                    login = b64encode(f"viewer:{server.camera.password}".encode()).decode()
                    headers.replace_header("Authorization", f"Basic {login}")
                    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                    camera.sendall(f"{first}{lines}\r\n".encode())
                else:
                    server.refused += "Authorization" in headers
                    offer = 'Digest realm="cam", nonce="n", algorithm="SHA-256", stale="FALSE"'
                    self.wfile.write(
                        f"RTSP/1.0 401 Unauthorized\r\nCSeq: {headers['CSeq']}\r\n"
                        f"WWW-Authenticate: {offer}\r\n\r\n".encode()
                    )

    def is_logged_in(self, method, authorization):
        def sha256(*parts):
            return hashlib.sha256(":".join(parts).encode()).hexdigest()

        if not authorization:
            return False
        sent = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
        secret = sha256("viewer", "cam", self.server.camera.password)
        return sent["response"] == sha256(secret, "n", sha256(method, sent["uri"]))

    def pass_back(self, camera):
        with suppress(OSError):
            while data := camera.recv(65536):
                self.wfile.write(data)


@pytest.fixture
def front(camera):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Sha256Front) as server:
        server.daemon_threads, server.camera, server.refused = True, camera, 0
        server.url = camera.url.replace(f":{camera.port}/", f":{server.server_address[1]}/")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@needs_mediamtx
def test_it_logs_in_by_a_sha_256_digest(front, read):
    assert isinstance(read(front.url).next((Frame, Gap)), Frame)
    assert front.refused == 0


@needs_mediamtx
def test_a_wrong_password_is_sent_once_however_often_the_source_is_opened(front, read):
    for _ in range(3):
        reader = read(front.url.replace(front.camera.password, "wrong"))
        for _ in range(5):
            assert "Check the user and the password" in reader.next(Gap).reason
    assert front.refused == 1
