import os
from datetime import UTC, datetime, timedelta

import pytest

from parkfed.media.frames import find_frames
from parkfed.media.picture_times import picture_times

START = datetime(2026, 1, 31, 9, tzinfo=UTC)
COPIED = 1_800_000_000


def write(folder, names, mtimes=None):
    for name, mtime in zip(names, mtimes or [COPIED] * len(names), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
        os.utime(folder / name, (mtime, mtime))


def read(folder):
    frames = find_frames(folder)
    return [frame.relative_to(folder).as_posix() for frame in frames], picture_times(frames, 1)


@pytest.mark.parametrize(
    "spelling",
    [
        "{:%Y-%m-%d_%H%M}",
        "ch01_01_{:%Y%m%d%H%M%S}123",
        "{:%d.%m.%Y %H.%M.%S}",
        "{:%d-%m-%Y_%H-%M-%S}-01",
        "{:%d%m%Y_%H%M%S}",
        "{:%m-%d-%Y %I.%M.%S %p}",
        "{0.month}-{0.day}-{0.year} {0.hour}.{0:%M}",
        "Screenshot {:%Y-%m-%d at %I.%M.%S%p}",
        "{:%b %d, %Y %Hh%Mm%Ss}",
        "{:%d-%B-%Y_%H-%M}",
        "{:%H-%M-%S_%d-%m-%Y}",
        "A{:%y%m%d%H%M%S}00",
        "{:%d.%m.%y_%H.%M.%S}",
        "{:%d-%m-%Y/cam01_%H-%M-%S}",
        "{:%Y-%m-%d/%H/%H-%M-%S}",
        "{:%Y/%m/%d/%H/%M}",
        "{:%Y-%m-%d/001/jpg/%H/%M/%S}[M][0@0][0]",
        "export 2026-03-01/{:%m-%d-%Y/%I%M%p}",
        "{1}_{2:.0f}",
        "{1}_{2:.0f}000",
        "{1}-{2:.6f}",
    ],
)
def test_a_spelling_is_settled_for_the_folder(tmp_path, caplog, spelling):
    moments = [START + timedelta(minutes=90 * step) for step in range(20)]
    names = [
        spelling.format(moment, "zyx"[step % 3], moment.timestamp()) + ".jpg"
        for step, moment in enumerate(moments)
    ]
    write(tmp_path, names)
    assert read(tmp_path) == (names, [5400 * step for step in range(20)])
    assert bool(caplog.text) == ("%y" in spelling)  # a short year could be the day


@pytest.mark.parametrize(("spelling", "said"), [("%d-%m-%Y", "day first"), ("%m-%d-%Y", "month")])
def test_a_day_that_could_be_the_month_is_reported_unless_the_files_tell(
    tmp_path, caplog, spelling, said
):
    days = [datetime(2026, 3, day, 12, tzinfo=UTC) for day in (4, 5, 6)]
    names = [f"{day:{spelling}_%H%M}.jpg" for day in days]
    write(tmp_path, names, [day.timestamp() + 3 for day in days])
    assert read(tmp_path) == (names, [0, 86400, 172800])
    assert not caplog.text
    write(tmp_path, names)
    assert read(tmp_path) == (names, [0, 86400, 172800])
    assert caplog.text.count(f"They are read {said}") == 1


def test_the_files_times_settle_the_hour_that_comes_twice(tmp_path):
    names = [f"2026-10-25_{time}.jpg" for time in ("0130", "0200", "0245", "0215", "0300")]
    seconds = [60 * minutes for minutes in (0, 30, 75, 105, 150)]
    write(tmp_path, names, [COPIED + second for second in seconds])
    assert read(tmp_path) == (names, seconds)


def test_a_slow_copy_s_times_do_not_overrule_the_names(tmp_path):
    names = [f"2026-10-25_{hour:02}00.jpg" for hour in range(5)]
    write(tmp_path, names, [COPIED + second for second in (4, 0, 8, 2, 6)])
    assert read(tmp_path) == (names, [3600 * hour for hour in range(5)])


def test_an_undated_file_costs_only_its_own_time(tmp_path):
    names = ["2026-01-31_1000.jpg", "2026-01-31_1030.jpg", "2026-01-31_1100.jpg", "odd.jpg"]
    write(tmp_path, names)
    assert read(tmp_path) == (names, [0, 1800, 3600, 3600])
    write(tmp_path, names, [COPIED + second for second in (0, 1800, 3600, 900)])
    assert read(tmp_path) == ([names[0], "odd.jpg", *names[1:3]], [0, 900, 1800, 3600])


def test_a_counter_is_no_time_but_its_folder_s_date_counts(tmp_path):
    names = [f"{day}/{n:04}.jpg" for day in ("31.01.2026", "01.02.2026") for n in range(100)]
    write(tmp_path, names)
    assert read(tmp_path) == (names, list(range(200)))
