import subprocess
import sys
from itertools import count, groupby

import numpy as np
import pytest

from parkfed.clients.sources.source import Frame, Gap
from parkfed.clients.watching.alignment import ViewAlignment
from parkfed.clients.watching.watcher import Watcher
from parkfed.config.watch import WatchConfig
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference
from tests.clients.sources import turning
from tests.clients.watching.scenes import scene, slots_named, student
from tests.parkfed.slots.views import saved

BLACK = np.zeros_like(scene())


class Feed:
    """Shows a watcher frames at even intervals. None is a gap."""

    def __init__(self, analyser, seconds_apart=1, **settings):
        self.analyser, self.watcher = analyser, Watcher(WatchConfig(**settings), analyser)
        self._numbers, self._seconds_apart = count(), seconds_apart

    def __call__(self, pixels, frames=1):
        return [self._see(pixels, next(self._numbers)) for _ in range(frames)]

    def _see(self, pixels, number):
        if pixels is None:
            return self.watcher.see(Gap(number * self._seconds_apart, "No answer."))
        noise = np.random.default_rng(number).integers(0, 2, pixels.shape[1], np.uint8)
        alive = pixels ^ (noise[:, None] & (pixels > 1))
        return self.watcher.see(Frame(alive, number * self._seconds_apart))


def story(observations):
    """Each count and the slots' initials, without repeats."""
    told = (
        (each.count, "".join(state[0] for state in each.slots.values())) for each in observations
    )
    return [what for what, _ in groupby(told)]


@pytest.fixture
def feed():
    return Feed(student(slots_named()))


@pytest.mark.parametrize("seconds_apart", [0.2, 1, 10, 120])
def test_a_passing_car_changes_nothing_and_a_parked_one_does(seconds_apart):
    feed = Feed(student(slots_named()), seconds_apart)
    brief, long = max(1, int(5 / seconds_apart)), max(2, int(16 / seconds_apart))
    passing = feed(scene("A")) + feed(scene("AB"), brief) + feed(scene("A"), brief)
    hidden = feed(scene(), brief) + feed(scene("A"), brief)
    assert story(passing + hidden) == [(1, "tff")]
    assert story(feed(scene("BC"), long)) == [(1, "tff"), (2, "ftt")]


@pytest.mark.parametrize(("seconds_apart", "settle"), [(1, 0), (1800, 15)])
def test_with_no_settling_or_sparse_frames_each_is_believed(seconds_apart, settle):
    feed = Feed(student(slots_named()), seconds_apart, settle=settle)
    assert story(feed(scene("A")) + feed(scene("BC"))) == [(1, "tff"), (2, "ftt")]


def test_a_missed_detection_is_not_reused_until_it_is_believed():
    looks = count()
    feed = Feed(student(slots_named(), misses=lambda: next(looks) == 1))
    observations = feed(scene("A"), 70)
    assert story(observations) == [(1, "tff")]
    assert [each.time for each in observations if each.computed] == [0, 30, 31, 61]


@pytest.mark.parametrize(("masked_width", "state"), [(60, "u"), (40, "u"), (12, "f")])
def test_a_slot_that_a_mask_largely_hides_is_unknown(feed, masked_width, state):
    pixels = scene()
    pixels[100:140, 130 : 130 + masked_width] = 0
    assert story(feed(pixels)) == [(0, f"f{state}f")]


def test_a_slot_in_the_dark_is_unknown_until_it_stays_lit(feed):
    def with_b_at(level):
        pixels = scene("A")
        pixels[90:150, 120:200] = level
        return pixels

    observations = [
        each for level in (20, 2, 20, 2, 20, 20, 20, 20) for each in feed(with_b_at(level), 5)
    ]
    assert story(observations) == [(1, "tff"), (1, "tuf"), (1, "tff")]
    assert {each.free for each in observations} == {1, 2}


def test_the_student_is_believed_in_the_end():
    looks = count()
    feed = Feed(student(slots_named(), misses=lambda: next(looks) > 0))
    assert story(feed(scene("A"), 50)) == [(1, "tff"), (0, "fff")]


def test_a_car_is_looked_at_in_its_first_frame(feed):
    observations = feed(scene(), 3) + feed(scene("C"))
    assert [each.computed for each in observations] == [True, False, False, True]


@pytest.mark.parametrize(("pixels", "state"), [(BLACK, "black"), (None, "missing")])
def test_no_picture_is_unknown_and_never_free(feed, pixels, state):
    *_, last = observations = feed(scene("A")) + feed(pixels)
    assert story(observations) == [(1, "tff"), (None, "uuu")]
    assert (last.picture_state, last.free, last.to_json()["boxes"]) == (state, None, [])


def test_a_frame_that_the_decoder_flags_is_not_trusted(feed):
    before, damaged = feed(scene("A")), feed.watcher.see(Frame(scene(), 1, is_damaged=True))
    assert damaged.picture_state == "damaged"
    assert story([*before, damaged, *feed(scene("A"))]) == [(1, "tff"), (None, "uuu"), (1, "tff")]


def test_a_useless_student_knows_nothing_and_says_why():
    analyser = student(slots_named())
    analyser.problem = "It found no vehicle to learn from."
    (observation,) = Feed(analyser)(scene("A"))
    assert story([observation]) == [(None, "uuu")]
    assert (observation.picture_state, observation.fault) == ("ok", analyser.problem)


@pytest.mark.parametrize(("pixels", "is_fit"), [(scene("A"), True), (BLACK, False)])
def test_a_stale_frame_tells_nothing_but_may_be_learned_from(feed, pixels, is_fit):
    old = feed.watcher.see(Frame(pixels, 0, "old.jpg", is_stale=True))
    assert story([old]) == [(None, "uuu")]
    assert (old.picture_state, old.frame, old.is_fit_to_store) == ("missing", "old.jpg", is_fit)
    assert "The picture is old" in old.fault


def test_a_half_covered_picture_is_half_answered_and_not_learned_from(feed):
    covered = scene("AC")
    covered[:, 200:] = (150, 110, 70)
    clear, *_, spoiled = feed(scene("AC")) + feed(covered, 20)
    assert story([clear, spoiled]) == [(2, "tft"), (1, "tfu")]
    assert (spoiled.picture_state, spoiled.free) == ("covered", 1)
    assert (clear.is_fit_to_store, spoiled.is_fit_to_store) == (True, False)


def test_a_frozen_picture_is_unknown(feed):
    _, frozen = (feed.watcher.see(Frame(scene("A"), time)) for time in (0, 120))
    assert (frozen.picture_state, story([frozen])) == ("frozen", [(None, "uuu")])


@pytest.mark.parametrize(("seconds", "after"), [(2, (1, "tff")), (60, (2, "ftt"))])
def test_states_outlast_a_blink_but_not_an_outage(feed, seconds, after):
    observations = feed(scene("A")) + feed(None, seconds) + feed(scene("BC"))
    assert story(observations)[-1] == after


def test_a_clock_that_is_set_back_stops_nothing(feed):
    feed.watcher.see(Frame(scene("A"), 1e9))
    assert story(feed(scene("B"), 16)) == [(1, "tff"), (1, "ftf")]


@pytest.mark.parametrize("size_wh", [(320, 240), None])
def test_slots_scale_with_the_frame_and_another_shape_is_reported(size_wh):
    feed = Feed(student(slots_named(size_wh=size_wh)), settle=0)
    assert story(feed(scene("C")) + feed(scene("C", (640, 480)))) == [(1, "fft")]
    (wide,) = feed(scene("C", (640, 360)))
    assert story([wide]) == [(1, "uuu")]
    assert "640x360: another aspect ratio" in wide.to_json()["fault"]


def test_slots_from_a_larger_frame_of_no_stated_size_are_reported():
    feed = Feed(student(slots_named(size_wh=None)), settle=0)
    (small,) = feed(scene("", (160, 120)))
    assert "drawn on a larger frame" in small.fault
    assert story([small, *feed(scene("C"))]) == [(0, "uuu"), (1, "fft")]


def test_with_no_student_the_picture_is_still_judged():
    feed = Feed(None)
    observations = feed(scene("A")) + feed(BLACK) + feed(None)
    assert [each.picture_state for each in observations] == ["ok", "black", "missing"]
    feed.watcher.use(student(slots_named()))
    assert story(observations + feed(scene("A"))) == [(None, ""), (1, "tff")]


def test_a_new_student_looks_at_once_and_inherits_the_slots_of_the_same_name():
    feed = Feed(student(slots_named("AB")))
    feed(scene("AB"), 20)
    feed.watcher.use(student(slots_named("BC"), misses=lambda: True))
    first, *_, last = feed(scene("AB"), 20)
    assert (first.computed, first.slots) == (True, {"B": "taken", "C": "free"})
    assert last.slots == {"B": "free", "C": "free"}


def test_watching_imports_no_torch():
    script = "import parkfed.clients.watching.outputs, parkfed.clients.watching.watcher, sys"
    script += "; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.fixture
def turning_feed(tmp_path):
    analyser = student(slots_named(size_wh=turning.SIZE_WH), misses=lambda: True)
    analyser.reference = ViewReference.learn(saved(tmp_path, [turning.view()]))
    feed = Feed(analyser, seconds_apart=1800)
    assert story(feed(turning.view(), 2)) == [(0, "fff")]
    return feed


def test_a_turn_that_the_slots_follow_hides_none(turning_feed):
    (turned,) = turning_feed(turning.view(right=-0.25))
    assert (turned.picture_state, story([turned])) == ("ok", [(0, "fff")])


def test_another_view_is_unknown_and_is_learned_only_once_its_slots_are_drawn(turning_feed):
    *_, elsewhere = turning_feed(turning.view(site=1), 3)
    assert (elsewhere.picture_state, story([elsewhere])) == ("moved", [(None, "uuu")])
    assert "turn it back" in elsewhere.fault
    assert not elsewhere.is_fit_to_store

    redrawn = student(Slots({"D": slots_named().outlines["A"] + 9}, turning.SIZE_WH))
    redrawn.reference = turning_feed.analyser.reference
    turning_feed.watcher.use(redrawn)
    *_, settled = turning_feed(turning.view(site=1)) + turning_feed(turning.view(0.007, site=1))
    assert (settled.slots, settled.is_fit_to_store) == ({"D": "unknown"}, True)


def with_new_ground(taken=""):
    pixels, ground = scene(taken), scene()[::-1] // 16 + np.uint8([140, 110, 70])
    if "C" in taken:
        ground[100:140, 230:290] = pixels[100:140, 230:290]
    pixels[:, 200:] = ground[:, 200:]
    return pixels


@pytest.fixture
def hourly_feed():
    return Feed(student(slots_named()), seconds_apart=3600, frozen_after=1e9)


def test_new_ground_on_which_cars_park_is_learned_from_after_a_day(hourly_feed, tmp_path):
    hourly_feed.analyser.reference = ViewReference.learn(saved(tmp_path, [scene()]))
    hourly_feed.watcher.use(hourly_feed.analyser)
    first = hourly_feed(with_new_ground(), 8)
    hourly_feed(with_new_ground("C"), 8)
    *early, _, _, late = hourly_feed(with_new_ground(), 10)
    assert not any(each.is_fit_to_store for each in first + early)
    assert (late.slots["C"], late.is_fit_to_store) == ("unknown", True)
    assert not hourly_feed(BLACK)[0].is_fit_to_store

    frames = [scene(), with_new_ground(), with_new_ground(), with_new_ground("A")]
    hourly_feed.analyser.reference = ViewReference.learn(saved(tmp_path, frames))
    hourly_feed.watcher.use(hourly_feed.analyser)
    assert story(hourly_feed(with_new_ground())) == [(0, "fff")]


def test_a_cover_is_never_learned_from(hourly_feed):
    hourly_feed(scene("C"))
    days = [each for taken in ("A", "", "AB") for each in hourly_feed(with_new_ground(taken), 24)]
    assert {(each.slots["C"], each.is_fit_to_store) for each in days} == {("unknown", False)}


def test_a_cover_over_new_ground_stops_the_learning(hourly_feed):
    hourly_feed(with_new_ground(), 24)
    hourly_feed(with_new_ground("C"))
    first, *_, last = hourly_feed(with_new_ground(), 25)
    assert (first.is_fit_to_store, last.is_fit_to_store) == (True, False)


@pytest.fixture
def slotless_feed(tmp_path):
    analyser = student(misses=lambda: True)
    analyser.reference = ViewReference.learn(saved(tmp_path, [turning.view()]))
    feed = Feed(analyser, seconds_apart=5 * 3600)
    feed.watcher = Watcher(WatchConfig(frozen_after=1e9), analyser, tmp_path / "alignment")
    feed(turning.view())
    feed(turning.view(0.007))
    return feed


def test_a_camera_with_no_slots_notices_a_turn_and_counts_on(slotless_feed, tmp_path):
    assert not ViewAlignment.read(tmp_path / "alignment").last_turned
    (turned,) = slotless_feed(turning.view(right=-0.25))
    assert (turned.picture_state, turned.count, turned.is_fit_to_store) == ("ok", 0, True)
    assert ViewAlignment.read(tmp_path / "alignment").last_turned


def test_a_camera_with_no_slots_follows_another_view_once_it_has_learned_it(
    slotless_feed, tmp_path
):
    slotless_feed(turning.view(site=1), 6)
    assert ViewAlignment.read(tmp_path / "alignment").last_turned
    slotless_feed.analyser.reference = ViewReference.learn(saved(tmp_path, [turning.view(site=1)]))
    slotless_feed.watcher.use(slotless_feed.analyser)
    slotless_feed(turning.view(site=1), 2)
    slotless_feed(turning.view(0.007, site=1))
    (turned,) = slotless_feed(turning.view(right=-0.25, site=1))
    assert (turned.picture_state, turned.count) == ("ok", 0)


def test_a_camera_with_no_slots_keeps_no_view_whose_masks_are_in_doubt(tmp_path):
    watcher = Watcher(WatchConfig(), student(), file := tmp_path / "alignment")
    watcher.see(Frame(turning.view(), 0), has_sure_masks=False)
    assert not file.exists()
    watcher.see(Frame(turning.view(), 10))
    assert file.exists()


def test_a_camera_with_slots_keeps_no_view_whose_masks_are_in_doubt(tmp_path):
    height, width, _ = turning.view().shape
    outline = np.float32([[10, 10], [60, 10], [60, 60], [10, 60]])
    analyser, file = student(), tmp_path / "alignment"
    analyser.slots = Slots({"A": outline}, (width, height))
    watcher = Watcher(WatchConfig(), analyser, file)
    watcher.see(Frame(turning.view(), 0), has_sure_masks=False)
    assert not ViewAlignment.read(file).tracker.views
    watcher.see(Frame(turning.view(right=-0.1), 40))
    assert ViewAlignment.read(file).tracker.views
