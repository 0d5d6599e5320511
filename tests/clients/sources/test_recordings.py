from contextlib import suppress
from threading import Event

import pytest

from parkfed.clients.sources.opening import open_source
from parkfed.clients.sources.source import Frame, Gap
from parkfed.errors import ParkfedError
from parkfed.media.videos import DECODER_LIMITS, upright_pixels
from tests.clients.sources.footage import (
    LEFT_HALF,
    has_only_its_left_half_black,
    jpeg,
    number_of,
    write_picture,
    write_video,
)


def play(path, interval=0, **options):
    source = open_source(str(path), interval=interval, **options)
    return list(source.frames(Event()))


def test_a_folder_gives_every_picture_in_natural_order_and_names_the_broken_one(tmp_path):
    for name in ("f10.JPG", "f2.jpeg", "later/f1.jpg", "._f2.jpg", ".trash/f1.jpg", "Thumbs.db"):
        write_picture(tmp_path / name)
    (tmp_path / "f3.jpg").write_bytes(jpeg(0)[:-30])
    first, gap, *others = play(tmp_path, interval=60, masks=[LEFT_HALF])
    assert [frame.name for frame in (first, *others)] == ["f2.jpeg", "f10.JPG", "later/f1.jpg"]
    assert "f3.jpg cannot be read" in gap.reason
    assert has_only_its_left_half_black(first)


def test_a_picture_is_one_frame(tmp_path):
    write_picture(tmp_path / "a.jpg", 3)
    assert [(s.name, s.time, number_of(s)) for s in play(tmp_path / "a.jpg")] == [("a.jpg", 0, 3)]


@pytest.mark.parametrize(
    ("names", "mtimes", "interval", "times"),
    [
        ("2024-05-31_2350 2024-06-01_0020 2024-06-01_0021", [1, 2, 3], 1, [0, 1800, 1860]),
        ("c1_20240531T071005 c1_20240531T071007 c1_20240531T071107", [5, 5, 5], 1, [0, 2, 62]),
        ("2024/05/31/07.10.05 2024/05/31/07.10.15 2024/05/31/08.10.05", [5] * 3, 1, [0, 10, 3600]),
        ("a/20240531_0710 b/20240531_0700 b/20240531_0701", [5, 5, 5], 2, [0, 60, 600]),
        ("1 2 10", [100, 130, 190], 1, [0, 30, 90]),
        ("1 2 10", [100, 100, 100], 5, [0, 5, 10]),
        ("1 2 10", [100, 100.01, 100.02], 5, [0, 5, 10]),
        ("1 2 10", [100, 190, 130], 0, [0, 1, 2]),
    ],
)
def test_a_folder_has_the_best_clock_that_runs_forward(tmp_path, names, mtimes, interval, times):
    for name, mtime in zip(names.split(), mtimes, strict=True):
        write_picture(tmp_path / f"{name}.jpg", mtime=mtime)
    assert [frame.time for frame in play(tmp_path, interval)] == times


@pytest.mark.parametrize(
    ("interval", "numbers"), [(0, list(range(12))), (1, [0, 4, 8]), (0.6, [0, 3, 6, 9])]
)
def test_a_video_goes_by_its_own_clock_and_converts_only_what_it_gives(
    tmp_path, monkeypatch, interval, numbers
):
    converted = []
    monkeypatch.setattr(
        "parkfed.media.videos.upright_pixels",
        lambda frame: converted.append(frame) or upright_pixels(frame),
    )
    frames = play(write_video(tmp_path / "a.mkv"), interval)
    assert [(number_of(frame), frame.time) for frame in frames] == [(n, n / 4) for n in numbers]
    assert len(converted) == len(numbers)


def test_a_mask_lies_on_the_upright_frame(tmp_path):
    frame = play(write_video(tmp_path / "a.mp4", rotation=90), masks=[LEFT_HALF])[0]
    assert frame.pixels.shape == (64, 48, 3)
    assert has_only_its_left_half_black(frame)


def join_videos(folder, second_size_wh):
    parts = write_video(folder / "1.ts"), write_video(folder / "2.ts", size_wh=second_size_wh)
    (folder / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    return folder / "joined.ts"


def test_a_video_may_restart_its_clock_and_change_its_size(tmp_path):
    frames = play(join_videos(tmp_path, (96, 64)), interval=1)
    assert [frame.time for frame in frames] == [0, 1, 2, 3, 4, 5]
    assert [frame.pixels.shape[1] for frame in frames] == [64] * 3 + [96] * 3


def test_a_video_cannot_grow_past_the_limit_on_pixels(tmp_path, monkeypatch):
    monkeypatch.setattr("parkfed.media.videos.MAX_PIXELS", 10_000)
    monkeypatch.setitem(DECODER_LIMITS, "max_pixels", "10000")
    with suppress(ParkfedError):  # FFmpeg may see the larger size while it opens the file
        assert {f.pixels.shape for f in play(join_videos(tmp_path, (320, 240)))} == {(48, 64, 3)}
    with pytest.raises(ParkfedError, match="over 10,000 pixels"):
        play(tmp_path / "2.ts")


@pytest.mark.parametrize("name", ["a.mp4", "."])
def test_a_recording_stops_when_told(tmp_path, name):
    write_video(tmp_path / "a.mp4")
    for number in range(2):
        write_picture(tmp_path / f"{number}.jpg")
    stop = Event()
    frames = open_source(str(tmp_path / name), interval=0).frames(stop)
    next(frames)
    stop.set()
    assert list(frames) == []


def test_a_followed_video_plays_once_and_alike_after_a_restart(tmp_path, read):
    video = write_video(tmp_path / "a.mp4")
    runs = []
    for reader in (read(video, 1, follow=True), read(video, 1, follow=True)):
        assert "played to its end" in reader.next(Gap).reason
        reader.next(Gap)
        runs.append([(s.name, s.time) for s in reader.seen if isinstance(s, Frame)])
    assert runs[0] == runs[1]
    assert [name for name, _ in runs[0]] == ["a.mp4#t=0.000", "a.mp4#t=1.000", "a.mp4#t=2.000"]
