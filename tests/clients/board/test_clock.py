import os
import time

import numpy as np
import pytest

from parkfed.clients.board.frame_store import FrameStore
from parkfed.clients.sources.source import Frame
from parkfed.config.deployment import CameraSettings
from parkfed.storage.files import digest

HOUR, DAY, START = 3600, 86400, 1.8e9
WRONG = {"a year ahead": 365 * DAY, "a year behind": -365 * DAY, "1970": -START}


class Machine:
    """Stores a frame and a label each hour, by a wall clock that is off by `error`."""

    def __init__(self, folder, monkeypatch, error=0, *, from_a_folder=False):
        self.true_time, self.error, self.stored = START, error, []
        self._folder, self._from_a_folder = folder, from_a_folder
        monkeypatch.setattr(time, "time", lambda: self.true_time + self.error)
        monkeypatch.setattr(time, "monotonic", lambda: self.true_time - self._booted)
        monkeypatch.setattr(os, "fsync", lambda _: None)
        self.restart()

    def restart(self, seconds_off=30):
        self._booted = self.true_time = self.true_time + seconds_off
        self.store = FrameStore(self._folder, CameraSettings(source="/x", store={"max_days": 3}))
        self.true_time += 1

    def run(self, hours):
        for _ in range(hours):
            self.store.sweep()
            pixels = np.full((8, 8, 3), len(self.stored), np.uint8)
            name = "latest.jpg" if self._from_a_folder else None
            self.stored.append(
                file := self.store.add(Frame(pixels, time.time(), name, True), "lessons")
            )
            (label := self.store.label_folder / "oracle" / f"{digest(file)}.json").parent.mkdir(
                parents=True, exist_ok=True
            )
            label.touch()
            os.utime(label, (time.time(), time.time()))
            self.true_time += HOUR
        self.store.sweep()

    def assert_keeps(self, frames):
        assert self.store.all_frames() == frames
        labels = {label.stem for label in self.store.label_folder.glob("*/*")}
        assert labels == set(map(digest, frames))


@pytest.mark.parametrize("error", WRONG.values(), ids=WRONG)
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("from_a_folder", [False, True])
def test_a_wrong_clock_loses_nothing_and_frames_still_expire(
    tmp_path, monkeypatch, error, restarts, from_a_folder
):
    machine = Machine(tmp_path, monkeypatch, from_a_folder=from_a_folder)
    for machine.error, hours in [(0, 2), (error, 1), (0, 1), (error, 9), (error, 9), (0, 2)]:
        if restarts:
            machine.restart()
        machine.run(hours)
        machine.assert_keeps(machine.stored)
        assert machine.store.frames("lessons") == machine.stored
    machine.true_time += 3 * DAY - 4.5 * HOUR
    machine.store.sweep()
    machine.assert_keeps(machine.stored[-4:])


@pytest.mark.parametrize("error", [WRONG["a year ahead"], WRONG["1970"]])
def test_a_board_that_is_first_started_with_a_wrong_clock(tmp_path, monkeypatch, error):
    machine = Machine(tmp_path, monkeypatch, error)
    machine.run(3)
    machine.error = 0
    machine.run(30)
    machine.assert_keeps(machine.stored)
    machine.true_time += 4 * DAY
    machine.store.sweep()
    machine.assert_keeps([])


def test_time_that_it_was_off_counts_after_a_day_and_spares_what_came_since(tmp_path, monkeypatch):
    machine = Machine(tmp_path, monkeypatch)
    machine.run(3)
    machine.restart(seconds_off=60 * DAY)
    machine.run(12)
    machine.restart()
    machine.run(13)
    machine.assert_keeps(machine.stored[3:])
    assert machine.store.clock.now() == pytest.approx(time.time(), abs=1)


def test_an_earlier_release_s_store_survives_a_wrong_clock(tmp_path, monkeypatch):
    machine = Machine(tmp_path, monkeypatch)
    machine.run(3)
    for machine.error in WRONG.values():
        (tmp_path / "clock.json").unlink()
        machine.restart()
        machine.run(1)
        machine.assert_keeps(machine.stored)
