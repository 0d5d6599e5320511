import os
import signal
from fractions import Fraction
from types import SimpleNamespace

import pytest

from benchmarks.rtsp_camera import RtspCamera
from parkfed.clients.sources import live
from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.sources.streams import without_backlog
from parkfed.errors import ParkfedError
from tests.clients.sources.footage import (
    LEFT_HALF,
    has_only_its_left_half_black,
    number_of,
    numbered,
)
from tests.programs import needs_mediamtx

FRAMES = [numbered(number) for number in range(20)]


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


def lags_of(decoding_time, key_every, camera_second=1.0, count=5000):
    """Each decoded frame's lag behind a camera that sends ten a second."""
    clock = SimpleNamespace(now=0.0)

    def packets():
        for index in range(count):
            sent = index / 10 * camera_second
            clock.now = max(clock.now, sent)
            is_key = index % key_every == 0
            yield SimpleNamespace(dts=index, time_base=Fraction(1, 10), is_keyframe=is_key, at=sent)

    lags = {}
    for packet in without_backlog(packets(), lambda: clock.now):
        assert packet.is_keyframe or packet.dts - 1 in lags
        lags[packet.dts] = clock.now - packet.at
        clock.now += decoding_time
    return lags


def test_a_slow_decoder_has_no_growing_lag():
    assert max(lags_of(decoding_time=0.3, key_every=20).values()) < 3


def test_a_camera_with_a_slow_clock_loses_no_frame():
    assert len(lags_of(0.01, key_every=20, camera_second=1.0005, count=50_000)) == 50_000


def test_a_backlog_that_cannot_be_skipped_ends_the_connection():
    with pytest.raises(ParkfedError, match="fell behind"):
        lags_of(decoding_time=0.3, key_every=1)
