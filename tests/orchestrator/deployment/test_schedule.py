import os
import time

import pytest

from parkfed.orchestrator.deployment.schedule import LastSuccess, Schedule
from parkfed.protocol.reports import CameraReport
from tests.orchestrator.status.made_up import Fleet

NOW, HOUR = 1e6, 3600
READY, GATHERING = CameraReport(release="", ready=True), CameraReport(release="")
ASKING = CameraReport(release="", ready=True, wants_training=True)


@pytest.mark.parametrize(
    ("hours_ago", "north", "starts"),
    [
        (None, READY, True),
        (23, READY, False),
        (25, READY, True),
        (1, ASKING, True),
        (0.4, ASKING, False),
    ],
)
def test_a_run_starts_when_it_is_due_or_asked_for(make_fleet, hours_ago, north, starts):
    last = hours_ago and NOW - hours_ago * HOUR
    obstacle = Schedule().obstacle(
        NOW, last, make_fleet().manifest(), {"north": north, "south": READY}
    )
    assert (obstacle is None) == starts


def test_it_waits_for_the_quorum_and_then_a_minute_for_the_rest(make_fleet):
    schedule, manifest = Schedule(), make_fleet().manifest()
    assert "0 have frames enough" in schedule.obstacle(NOW, None, manifest, {"north": GATHERING})
    assert "a minute" in schedule.obstacle(NOW + 100, None, manifest, {"north": READY})
    assert schedule.obstacle(NOW + 161, None, manifest, {"north": READY}) is None


def test_a_camera_that_gets_no_student_waits_ever_longer(make_fleet):
    schedule, manifest, both = (
        Schedule(),
        make_fleet().manifest(),
        {"north": ASKING, "south": READY},
    )
    for hours in (1, 2, 4):
        schedule.note_success(both)
        assert schedule.obstacle(NOW, NOW - hours * HOUR + 1, manifest, both)
        assert schedule.obstacle(NOW, NOW - hours * HOUR, manifest, both) is None


def test_failures_back_off(make_fleet):
    schedule, manifest, both = Schedule(), make_fleet().manifest(), {"north": READY, "south": READY}
    for pause in (10, 20, 40):
        schedule.note_failure(NOW)
        assert schedule.obstacle(NOW + pause - 1, None, manifest, both)
        assert schedule.obstacle(NOW + pause, None, manifest, both) is None


@pytest.mark.parametrize("wrong", [0, time.time() + 366 * 24 * HOUR], ids=["1970", "ahead"])
def test_a_wrong_clock_does_not_move_the_last_run(tmp_path, monkeypatch, wrong):
    (fleet := Fleet(tmp_path)).run(4, finished=True)
    os.utime(fleet.folder.last_run().card_file, (0, time.time() - 5 * HOUR))
    last_success = LastSuccess(fleet.folder)
    monkeypatch.setattr(time, "time", lambda: wrong)
    assert round((time.monotonic() - last_success.time()) / HOUR) == 5

    fleet.run(4, finished=True)
    os.utime(fleet.folder.last_run().card_file, (0, wrong))
    monkeypatch.undo()
    assert round((time.monotonic() - last_success.time()) / HOUR) == 0
