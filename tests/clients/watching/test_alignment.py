from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest

from parkfed.clients.board.board import Board
from parkfed.clients.sources.source import Frame
from parkfed.clients.watching.alignment import SlotFollower
from parkfed.clients.watching.change import cells_of
from parkfed.clients.watching.watcher import Watcher
from parkfed.config.watch import WatchConfig
from parkfed.errors import ParkfedError
from parkfed.media.frames import resize
from parkfed.simulations.datasets.rendered.annotation import visible_slots
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.simulations.datasets.rendered.live import endless_days
from parkfed.simulations.datasets.rendered.viewpoint import viewpoint_of
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference
from tests.clients.watching.scenes import noisy, scene, student
from tests.parkfed.slots.views import saved

MOMENTS = list(islice(endless_days(10, seed=0), 10))
HOUR, DAY = 3600, 86400
STRANGE = scene(size_wh=(640, 480))


def turned(degrees):
    eye = viewpoint_of(0)
    return replace(eye, heading=eye.heading + degrees, tilt=eye.tilt + degrees / 2)


@cache
def frame(degrees, moment=4, hour=13):
    return draw_frame(MOMENTS[moment].cars.values(), turned(degrees), Light(hour, Weather.SUNNY))


def follow(follower, slots, pixels, seconds=HOUR):
    return follower.follow(slots, pixels, cells_of(pixels), seconds)


def pixels_off(slots, degrees):
    true = visible_slots(turned(degrees)).outlines
    return max(np.abs(slots.outlines[name] - true[name]).max() for name in true)


@pytest.fixture
def drawn():
    return visible_slots(turned(0))


def test_cars_and_light_move_no_slot(drawn):
    follower = SlotFollower()
    for moment, hour in enumerate(np.linspace(7, 20, len(MOMENTS))):
        assert pixels_off(follow(follower, drawn, frame(0, moment, hour)), 0) == 0


def test_slots_follow_each_turn_and_come_back(drawn):
    follower = SlotFollower()
    for moment, degrees in enumerate([0, 2, 10, -6], 3):
        assert pixels_off(follow(follower, drawn, frame(degrees, moment)), degrees) < 3
    assert pixels_off(follow(follower, drawn, frame(0)), 0) == 0


def test_a_turn_while_the_board_is_off_is_followed(drawn, tmp_path):
    follow(SlotFollower(tmp_path / "file"), drawn, frame(0))
    assert pixels_off(follow(SlotFollower(tmp_path / "file"), drawn, frame(10, 5)), 10) < 3


def test_slots_in_shares_keep_their_turn_over_a_restart(drawn, tmp_path):
    shares = {name: xy / np.float32(drawn.size_wh) for name, xy in drawn.outlines.items()}
    follow(SlotFollower(tmp_path / "file"), Slots(shares, None), frame(0))
    followed = follow(SlotFollower(tmp_path / "file"), Slots(shares, None), frame(10, 5))
    assert pixels_off(followed, 10) < 3


@pytest.mark.parametrize("stream_wh", [(704, 576), (640, 360)])
def test_slots_follow_a_turn_on_a_squeezed_stream(drawn, tmp_path, stream_wh):
    analyser = student(drawn)
    analyser.reference = ViewReference.learn(saved(tmp_path, [frame(0), frame(0, 5)]))
    watcher = Watcher(WatchConfig(), analyser)
    for hour, degrees in enumerate([0, 0, 2]):
        watcher.see(Frame(resize(frame(degrees), stream_wh), hour * HOUR))
    assert pixels_off(watcher.slots, 2) < 3 < pixels_off(drawn, 2)


def test_an_outline_that_is_corrected_after_a_turn_fits_the_new_view(drawn):
    follower, true = SlotFollower(), visible_slots(turned(10)).outlines
    follow(follower, drawn, frame(0))
    follow(follower, drawn, frame(10))
    name = next(iter(true))
    corrected = replace(drawn, outlines={**drawn.outlines, name: true[name]})
    assert pixels_off(follow(follower, corrected, frame(10)), 10) < 3
    assert pixels_off(follow(follower, corrected, frame(0)), 0) < 3


def test_a_view_that_stays_strange_for_a_day_needs_new_slots(drawn):
    follower = SlotFollower()
    for degrees in (0, 2):
        follow(follower, drawn, frame(degrees))
    for pixels, seconds in [(frame(0), 9), (STRANGE, 9), (STRANGE, DAY * 0.9)] * 2:
        assert pixels_off(follow(follower, drawn, pixels, seconds), 0) == 0
    with pytest.raises(ParkfedError, match="no longer shows the view of its slots"):
        follow(follower, drawn, STRANGE, DAY)
    assert pixels_off(follow(follower, visible_slots(turned(10)), STRANGE, DAY), 10) == 0


def test_a_first_view_that_is_never_found_again_is_replaced(drawn):
    follower = SlotFollower()
    follow(follower, drawn, noisy(STRANGE // 30, seed=0))
    for _ in range(3):
        assert pixels_off(follow(follower, drawn, frame(0), DAY), 0) == 0
    assert pixels_off(follow(follower, drawn, frame(10)), 10) < 3


def test_a_damaged_file_is_reported_and_stops_nothing(drawn, tmp_path, caplog):
    (tmp_path / "file").write_text("cut short")
    assert pixels_off(follow(SlotFollower(tmp_path / "file"), drawn, frame(0)), 0) == 0
    assert "check its slots" in caplog.text


def test_slots_that_a_turn_takes_out_of_the_picture_are_unknown(drawn, make_fleet):
    board = Board(make_fleet().bundle("north").folder)
    watcher = Watcher(WatchConfig(), student(drawn), board.alignment_file)
    board.store.add(Frame(frame(0), 0), "lessons")
    assert watcher.see(Frame(frame(0), 0)).fault is None
    assert len(board.frames_of_this_view()) == 1

    after = watcher.see(Frame(frame(10), HOUR))
    unknown = {name for name, state in after.slots.items() if state == "unknown"}
    assert unknown == drawn.outlines.keys() - visible_slots(turned(10)).outlines.keys()
    assert f"outside the picture: {len(unknown)}" in after.fault
    assert pixels_off(board.in_this_view(drawn), 10) < 3
    with pytest.raises(ParkfedError, match="no frame of its present view"):
        board.frames_of_this_view()
