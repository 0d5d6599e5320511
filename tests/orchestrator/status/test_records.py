import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from parkfed.errors import ParkfedError
from parkfed.orchestrator.status.records import ONLINE_SECONDS, Records
from tests.orchestrator.status.made_up import Clock, report

ADD_PICTURES = """
import resource, sys
from pathlib import Path
from parkfed.orchestrator.status.records import Records
from parkfed.protocol.reports import CameraReport

file, camera, room = sys.argv[1:]
records = Records(Path(file))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
for _ in range(20):
    records.add(camera, CameraReport(release="new", picture=bytes(300_000)))
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "records.db"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def records(file, clock):
    return Records(file, clock)


def add_in_another_process(file, camera, room=10**9):
    command = [sys.executable, "-c", ADD_PICTURES, file, camera, str(room)]
    return subprocess.run(command, capture_output=True, text=True)


def counts(records, camera):
    return [minute[1:] for minute in records.history(camera)]


@pytest.mark.parametrize(
    ("silence", "online"), [(ONLINE_SECONDS, True), (ONLINE_SECONDS + 1, False), (-3600, False)]
)
def test_a_camera_is_online_for_a_while_after_its_report(records, clock, silence, online):
    records.add("north", report("FT"))
    records.add("north", report("TT"))
    clock.now += silence
    assert records.online() == ({"north": report("TT")} if online else {})


def test_the_history_has_the_last_report_of_each_minute(records, clock):
    for slots, wait in [("FFF", 5), ("FT?", 180), ("TTT", 0)]:
        records.add("north", report(slots))
        clock.now += wait
    first, second = records.history("north")
    assert second.number - first.number == 3
    assert counts(records, "north") == [(1, 1, 1, 1), (0, 3, 0, 3)]


def report_each_minute(records, camera, minutes):
    for _ in range(minutes):
        records.clock.now += 60
        records.add(camera, report("F"))


def test_old_history_goes_even_if_its_camera_is_silent(records, monkeypatch):
    monkeypatch.setattr("parkfed.orchestrator.status.records._MINUTES_KEPT", 10)
    report_each_minute(records, "north", 2)
    report_each_minute(records, "south", 9)
    assert (len(records.history("north")), len(records.history("south"))) == (1, 9)


@pytest.mark.parametrize("years", [1, -50])
def test_a_wrong_clock_erases_nothing_and_its_records_expire(records, clock, monkeypatch, years):
    monkeypatch.setattr("parkfed.orchestrator.status.records._MINUTES_KEPT", 10)
    report_each_minute(records, "north", 5)
    before, error = records.history("north"), years * 365 * 24 * 3600
    clock.now += error
    report_each_minute(records, "north", 3)
    clock.now -= error
    assert records.history("north")[-5:] == before

    report_each_minute(records, "north", 10)
    clock.now += abs(error)
    assert len(records.history("north")) == 10


@pytest.mark.parametrize("state", ["black", "frozen", "missing"])
def test_nothing_is_free_without_a_sound_picture(records, state):
    records.add("north", report("FF", picture_state=state))
    assert counts(records, "north") == [(0, 0, 2, None)]


def test_an_absurd_count_is_unknown(records):
    records.add("north", report("F", count=10**400))
    assert counts(records, "north") == [(1, 0, 0, None)]


def test_a_picture_outlasts_reports_without_one(records):
    records.add("north", report(picture=b"first"))
    records.add("north", report())
    assert records.picture("north") == b"first"


def test_a_deleted_picture_leaves_no_trace_in_any_file(records, file):
    for camera in ("north", "north", "south"):
        records.add(camera, report(picture=f"view of {camera}".encode() * 2000))
    records.keep_pictures_only_of({"south"})
    stored = b"".join(each.read_bytes() for each in file.parent.iterdir())
    assert b"view of south" in stored
    assert b"view of north" not in stored


def test_a_refusal_stays_until_a_report_is_accepted(records):
    records.refuse("north", "'); DROP TABLE reports; --" + "x" * 1000)
    assert records.refusals()["north"].text.startswith("'); DROP")
    assert records.online() == {}
    records.add("north", report())
    assert records.refusals() == {}


def test_only_the_owner_can_read_the_files(records, file):
    records.add("north", report())
    assert [each.stat().st_mode & 0o777 for each in file.parent.glob("records.db*")] == [0o600] * 3


def test_threads_and_processes_share_a_new_file(file):
    def add_here(camera):
        records = Records(file)
        for _ in range(50):
            records.add(camera, report())

    with ThreadPoolExecutor(6) as pool:
        there = pool.map(lambda camera: add_in_another_process(file, camera).stderr, "ab")
        list(pool.map(add_here, "cdef"))
        assert list(there) == ["", ""]
    assert sorted(Records(file).latest()) == list("abcdef")


def test_a_full_disk_is_explained_and_loses_nothing(records, file):
    records.add("north", report("FT", picture=b"earlier"))
    error = add_in_another_process(file, "north", room=200_000).stderr.splitlines()[-1]
    assert "ParkfedError" in error
    assert "disk has room" in error
    assert records.online() == {"north": report("FT")}
    assert records.picture("north") == b"earlier"


def test_a_newer_format_is_refused(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ParkfedError, match="format version 99"):
        Records(file)


def test_a_damaged_file_is_explained(file):
    file.write_text("not a database" * 100)
    with pytest.raises(ParkfedError, match="move the file away"):
        Records(file)
