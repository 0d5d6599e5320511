from threading import Event

import cv2
import numpy as np
import pytest
from PIL import Image

from parkfed.clients.sources.mask_follower import MaskFollower
from parkfed.clients.sources.opening import open_source
from parkfed.clients.sources.source import Frame, Gap
from parkfed.media.view_tracker import ViewTracker
from parkfed.storage.tensor_files import read_tensors
from tests.clients.sources.turning import WINDOW, black_share, dimmed, view, window_pixels

CORNER = ((0.8, 0.8), (0.9, 0.8), (0.9, 0.9), (0.8, 0.9))


def following(masks=(WINDOW,), folder=None, first=None):
    follower = MaskFollower(masks, folder)
    follower.apply(Frame(view() if first is None else first, 0))
    return follower


def assert_hides_the_window(follower, pixels, at_most=0.15):
    masked = follower.apply(Frame(pixels, 0))
    assert window_pixels(pixels) > 0
    assert (masked.doubt, window_pixels(masked.frame.pixels)) == (None, 0)
    assert follower.region(pixels.shape[1::-1]).mean() < at_most


@pytest.mark.parametrize(
    "turn", [(0.003, 0, 0), (0.015, -0.01, 0), (0, 0, 2), (0.1, 0.05, 0), (-0.3, 0.1, 10)]
)
def test_a_mask_follows_from_the_first_frame_after_a_turn_and_comes_back(turn):
    follower = following()
    assert_hides_the_window(follower, view(*turn))
    assert_hides_the_window(follower, view(), at_most=0.04)


def test_a_camera_that_creeps_is_followed():
    follower = following()
    for step in range(30):
        assert_hides_the_window(follower, view(0.003 * step))


def test_a_turn_while_it_was_off_is_followed_and_a_new_mask_fits_the_new_view(tmp_path):
    following(folder=tmp_path)
    follower = MaskFollower([CORNER, WINDOW], tmp_path)
    assert_hides_the_window(follower, view(0.2))
    assert follower.region((100, 100))[85, 85]
    assert_hides_the_window(follower := MaskFollower([CORNER, WINDOW], tmp_path), view(0.3))
    assert follower.region((100, 100))[85, [75, 85]].tolist() == [True, False]


def test_a_mask_at_the_edge_hides_the_rest_of_the_window_when_that_comes_into_view():
    half_in_view = ((0, 0.3), (0.1, 0.3), (0.1, 0.5), (0, 0.5))
    assert_hides_the_window(following([half_in_view], first=view(0.35)), view(0.2))


@pytest.mark.parametrize("light", [(0.08, 0, 4), (0.06, 180, 1)], ids=["night", "fog"])
def test_a_still_camera_goes_on_in_poor_light(light):
    follower = following()
    for seed in range(3):
        assert_hides_the_window(follower, dimmed(view(), *light, seed), at_most=0.05)


def test_dirt_and_a_caption_that_turn_with_the_camera_do_not_hold_a_mask_back():
    def dirty(pixels):
        pixels[180:, 240:] = view(site=1)[180:, 240:]
        return cv2.putText(pixels, "2026-01-01 12:00:00 North", (5, 28), 0, 1, (255,) * 3, 2)

    assert_hides_the_window(following(first=dirty(view())), dirty(view(0.15)))


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (Frame(view(site=1), 0), "not recognised"),
        (Frame(dimmed(view(0.1), 0, 20, 6), 0), "too little can be seen"),
        (Frame(dimmed(view(), 0, 128), 0), "too little can be seen"),
        (Frame(view(), 0, is_damaged=True), "damaged"),
    ],
)
def test_a_frame_on_which_a_mask_cannot_be_placed_is_in_doubt(frame, reason, tmp_path):
    for follower in (following(folder=tmp_path), MaskFollower([WINDOW], tmp_path)):
        for _ in range(2):
            assert reason in follower.apply(frame).doubt
        assert_hides_the_window(follower, view())


def test_a_first_frame_of_noise_is_not_taken_for_the_view():
    follower = following(first=dimmed(view(), 0, 20, 8))
    for pixels in (view(), view(0.2)):
        assert_hides_the_window(follower, pixels)


def test_masks_whose_views_are_damaged_are_in_doubt(tmp_path):
    following(folder=tmp_path)
    next(tmp_path.iterdir()).write_text("cut short")
    assert MaskFollower([WINDOW], tmp_path).apply(Frame(view(0.2), 0)).doubt


def test_no_view_that_is_kept_holds_anything_of_a_masked_area(tmp_path):
    following([CORNER], tmp_path)
    following([CORNER, WINDOW], tmp_path)
    for file in tmp_path.iterdir():
        (kept,) = ViewTracker.of(read_tensors(file)[0], is_proven=True).views
        assert not kept.edges.directions[72:120, 96:144].any()
        assert not (np.abs(kept.landmarks.points_xy - [0.375, 0.4]) < [0.08, 0.1]).all(1).any()


def test_a_source_s_masks_follow_and_give_a_gap_when_they_cannot(tmp_path):
    for number, pixels in enumerate([view(), view(0.2), view(site=1)]):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    *frames, gap = open_source(str(tmp_path), interval=1, masks=[WINDOW]).frames(Event())
    assert [window_pixels(frame.pixels) for frame in frames] == [0, 0]
    assert black_share(frames[1].pixels) < 0.15
    assert isinstance(gap, Gap)


def test_masks_that_leave_nothing_to_recognise_say_so():
    follower = following([((0, 0), (1, 0), (1, 0.95), (0, 0.95))])
    assert "Make them smaller" in follower.apply(Frame(view(), 0)).doubt
