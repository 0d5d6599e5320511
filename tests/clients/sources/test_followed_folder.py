import time
import tracemalloc

import numpy as np
import pytest

from parkfed.clients.sources import followed_folder, live
from parkfed.clients.sources.source import Frame, Gap
from parkfed.media.frames import encode_jpeg, read_frame
from tests.clients.sources.footage import (
    LEFT_HALF,
    has_only_its_left_half_black,
    number_of,
    write_picture,
)

NOISE = encode_jpeg(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))
HALF = len(NOISE) // 2


@pytest.fixture
def impatient(monkeypatch):
    """Each scan then ends in a Gap, so a test can tell that nothing else came of it."""
    monkeypatch.setattr(followed_folder, "_LEAST_PATIENCE", 0)
    monkeypatch.setattr(followed_folder, "_MISSED_PICTURES", 0)
    monkeypatch.setattr(followed_folder, "_REST_PER_SCAN_SECOND", 0)
    monkeypatch.setattr(followed_folder, "_WRITING_TIME", 3600)


def one_scan(reader):
    reader.seen.clear()
    reader.next(Gap, lambda gap: "No new picture" in gap.reason)
    return reader.seen[:-1]


@pytest.mark.usefixtures("impatient")
def test_old_files_come_in_order_and_then_each_new_one_once(tmp_path, read):
    folder = tmp_path / "frames"
    for name, mtime in {"10.jpg": 5, "2.jpg": 7, "._2.jpg": 1, ".cache/1.jpg": 1}.items():
        write_picture(folder / name, mtime=mtime)
    write_picture(tmp_path / "elsewhere/1.jpg", mtime=3)
    reader = read(folder, interval=60, follow=True, masks=[LEFT_HALF])
    assert [(frame.name, frame.time) for frame in one_scan(reader)] == [("2.jpg", 7), ("10.jpg", 5)]
    assert has_only_its_left_half_black(reader.seen[0])
    assert not reader.seen[0].is_new_file
    (tmp_path / "elsewhere").rename(folder / "moved")
    assert [(frame.name, frame.time) for frame in one_scan(reader)] == [("moved/1.jpg", 3)]
    assert reader.seen[0].is_new_file
    assert one_scan(reader) == []


@pytest.mark.usefixtures("impatient")
def test_only_recent_pictures_are_live(tmp_path, read):
    write_picture(tmp_path / "1.jpg", mtime=time.time() - 7200)
    write_picture(tmp_path / "2.jpg")
    reader = read(tmp_path, follow=True)
    assert [frame.is_stale for frame in one_scan(reader)] == [True, False]
    write_picture(tmp_path / "3.jpg", mtime=time.time() - 7200)
    assert [frame.is_stale for frame in one_scan(reader)] == [True]


@pytest.mark.usefixtures("impatient")
def test_a_backlog_comes_in_order_of_time_without_litter_and_only_its_end_is_live(tmp_path, read):
    names = ["31-01-2026_21-00-00.jpg", "31-01-2026_23-59-00.jpg", "01-02-2026_00-01-00.jpg"]
    for name in [*names, "@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg"]:
        write_picture(tmp_path / name)
    (tmp_path / "latest.jpg").symlink_to(names[-1])
    frames = one_scan(read(tmp_path, follow=True))
    assert [frame.name for frame in frames] == names
    assert [frame.is_stale for frame in frames] == [True, False, False]


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("address", [".", "latest.jpg"])
def test_an_overwritten_file_is_new(tmp_path, read, address):
    write_picture(tmp_path / "latest.jpg", 1, mtime=1)
    reader = read(tmp_path / address, follow=True)
    assert list(map(number_of, one_scan(reader))) == [1]
    write_picture(tmp_path / "latest.jpg", 2)
    assert [(frame.name, number_of(frame)) for frame in one_scan(reader)] == [("latest.jpg", 2)]


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    "begun", [b"", NOISE[:HALF], NOISE[:HALF] + bytes(4 * HALF)], ids=["empty", "half", "padded"]
)
def test_a_file_that_is_being_written_is_waited_for(tmp_path, read, begun):
    (tmp_path / "a.jpg").write_bytes(begun)
    reader = read(tmp_path, follow=True)
    assert one_scan(reader) == []
    (tmp_path / "a.jpg").write_bytes(NOISE)
    (frame,) = one_scan(reader)
    np.testing.assert_array_equal(frame.pixels, read_frame(NOISE))


@pytest.mark.usefixtures("impatient")
def test_a_file_that_stays_broken_is_named_once_and_given_if_it_is_mended(
    tmp_path, read, monkeypatch
):
    monkeypatch.setattr(followed_folder, "_WRITING_TIME", 0)
    (tmp_path / "a.jpg").write_bytes(NOISE[:HALF])
    reader = read(tmp_path, follow=True)
    (gap,) = one_scan(reader)
    assert "a.jpg cannot be read" in gap.reason
    assert one_scan(reader) == []
    (tmp_path / "a.jpg").write_bytes(NOISE)
    assert [frame.name for frame in one_scan(reader)] == ["a.jpg"]


@pytest.mark.usefixtures("impatient")
def test_a_folder_may_go_away_and_come_back(tmp_path, read):
    write_picture(tmp_path / "here/1.jpg")
    reader = read(tmp_path / "here", follow=True)
    one_scan(reader)
    (tmp_path / "here").rename(tmp_path / "away")
    assert one_scan(reader) == []
    write_picture(tmp_path / "away/2.jpg")
    (tmp_path / "away").rename(tmp_path / "here")
    assert [frame.name for frame in one_scan(reader)] == ["2.jpg"]


@pytest.mark.parametrize(("interval", "patience"), [(0, 60), (5, 60), (600, 1800)])
def test_gaps_start_after_three_missed_pictures(tmp_path, read, monkeypatch, interval, patience):
    class Clock:
        time, now = time.time, 0

        @classmethod
        def monotonic(cls):
            return cls.now

    def let_time_pass(_):
        Clock.now += 20

    for number in range(4):
        write_picture(tmp_path / f"{number}.jpg", mtime=number * interval)
    monkeypatch.setattr(followed_folder, "time", Clock)
    reader = read(tmp_path, follow=True)
    monkeypatch.setattr(reader.stop, "wait", let_time_pass)
    reader.next(Gap)
    assert Clock.now == patience


@pytest.mark.usefixtures("impatient")
def test_memory_is_flat_while_files_come_and_go(tmp_path, read, monkeypatch):
    monkeypatch.setattr(live, "GAP_PERIOD", 0)
    reader = read(tmp_path, follow=True)

    def memory_after(numbers):
        for number in numbers:
            write_picture(tmp_path / f"{number}.jpg")
            assert [type(item) for item in one_scan(reader)] == [Frame]
            (tmp_path / f"{number}.jpg").unlink()
        only_ours = [tracemalloc.Filter(True, followed_folder.__file__)]
        return sum(t.size for t in tracemalloc.take_snapshot().filter_traces(only_ours).traces)

    tracemalloc.start()
    try:
        before, after = memory_after(range(30)), memory_after(range(30, 330))
    finally:
        tracemalloc.stop()
    assert after - before < 5000
