import cv2
import numpy as np
import pytest

from parkfed.clients.watching.change import cells_of
from parkfed.clients.watching.picture_check import PictureCheck
from tests.clients.watching.scenes import noisy, scene, through_h264


def states(frames, seconds_apart=1, frozen_after=120):
    check = PictureCheck(frozen_after)
    return [check.state_of(frame, cells_of(frame), seconds_apart) for frame in frames]


def plain(colour):
    return np.full_like(scene(), colour)


def captioned(pixels):
    return cv2.putText(pixels, "NO SIGNAL", (110, 120), 0, 0.5, (255, 255, 255))


def masked(pixels):
    pixels[:, :120] = 0
    return pixels


@pytest.mark.parametrize(
    ("pixels", "state"),
    [
        (plain(0), "black"),
        (plain(128), "black"),
        (plain(255), "black"),
        (plain((0, 0, 200)), "black"),
        (noisy(plain(8), 0, levels=4), "black"),
        (captioned(plain(0)), "black"),
        (captioned(plain(128)), "black"),
        (masked(plain(128)), "black"),
        (scene(), "ok"),
        (masked(scene()), "ok"),
        (noisy(scene("A") // 6, 0), "ok"),
    ],
)
def test_a_picture_is_black_for_want_of_contrast(pixels, state):
    assert states([pixels, *through_h264([pixels])]) == [state, state]


def test_a_repeated_frame_is_frozen_until_a_new_one_comes():
    frames = [scene()] * 4 + [noisy(scene(), 0)]
    assert states(frames, seconds_apart=50) == ["ok", "ok", "ok", "frozen", "ok"]
    assert states(frames[:2], seconds_apart=1800) == ["ok", "frozen"]


def test_a_still_scene_is_not_frozen_though_the_encoder_repeats_it():
    frames = through_h264([noisy(scene("A"), seed, 1) for seed in range(200)], crf="35", g="50")
    assert sum(map(np.array_equal, frames, frames[1:])) > 100
    assert set(states(frames)) == {"ok"}


def test_a_frozen_picture_is_found_through_an_encoder():
    frames = through_h264([noisy(scene("A"), 0)] * 250, crf="23", g="25")
    assert states(frames)[-1] == "frozen"


def test_a_scene_that_moves_is_not_frozen_when_it_comes_round_again():
    assert set(states([scene("A"), scene("B")] * 5, seconds_apart=60)) == {"ok"}
