from fractions import Fraction

import av
import numpy as np
import pytest

from parkfed.media.videos import is_video, timed_frames

FRAMES = 20


def write_video(path, codec="libx264", kind=None, pixel_aspect=None, **options):
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    with av.open(path, "w", kind, options=options) as video:
        stream = video.add_stream(codec, 1, {"g": "4"})
        stream.width, stream.height = 64, 48
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        for number in range(FRAMES):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(noise, number, axis=1))))
        video.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "kind"),
    [
        ("a.h264", "libx264", "h264"),
        ("a.h265", "libx265", "hevc"),
        ("a.mts", "libx264", "mpegts"),
        ("a.dav", "libx264", "h264"),
        ("recording.001", "libx264", "flv"),
    ],
)
def test_a_recording_is_read_by_its_content(tmp_path, caplog, name, codec, kind):
    video = write_video(tmp_path / name, codec, kind)
    assert is_video(video)
    seconds = [frame.seconds for frame in timed_frames(video)]
    assert len(set(seconds)) == FRAMES
    assert not caplog.text


@pytest.mark.parametrize("name", ["notes.txt", "README", "slots.json", "a.nfo", "a.bin", "a.csv"])
def test_text_is_no_video(tmp_path, name):
    (tmp_path / name).write_text("0 0.5 0.5 0.2 0.1\n" * 2000)
    assert not is_video(tmp_path / name)


def test_a_bad_packet_costs_one_frame_and_one_warning(tmp_path, caplog):
    video = write_video(tmp_path / "a.mp4")
    with av.open(video) as container:
        start = [packet.pos for packet in container.demux() if packet.size][5]
    content = bytearray(video.read_bytes())
    content[start : start + 16] = b"\xff" * 16
    video.write_bytes(content)
    damaged = [frame.is_damaged for frame in timed_frames(video)]
    assert len(damaged) == FRAMES - 1
    assert any(damaged[4:8])
    assert not any(damaged[8:])
    assert len(caplog.records) == 1


def test_a_cut_off_video_gives_what_it_has(tmp_path, caplog):
    video = write_video(tmp_path / "a.mp4", movflags="frag_keyframe+empty_moov")
    with av.open(video) as container:
        cut = [packet.pos for packet in container.demux() if packet.size][12] + 50
    video.write_bytes(video.read_bytes()[:cut])
    assert len(list(timed_frames(video))) == 12
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("aspect", "shape"), [(Fraction(2), (48, 128)), (Fraction(3, 4), (64, 64))]
)
def test_pixels_come_out_square(tmp_path, aspect, shape):
    video = write_video(tmp_path / "a.mp4", pixel_aspect=aspect)
    assert {frame.pixels().shape[:2] for frame in timed_frames(video)} == {shape}
