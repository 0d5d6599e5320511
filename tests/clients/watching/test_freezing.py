import cv2
import numpy as np

from parkfed.clients.watching.change import cells_of
from parkfed.clients.watching.freezing import FreezeDetector
from tests.clients.watching.scenes import noisy, scene, through_h264


def states(frames, seconds_apart=1, frozen_after=120):
    detector = FreezeDetector(frozen_after)
    frozen = (detector.is_frozen(frame, cells_of(frame), seconds_apart) for frame in frames)
    return ["frozen" if each else "ok" for each in frozen]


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


def with_clock(pixels, second):
    text = f"2030-05-01 12:{second // 60:02}:{second % 60:02}"
    return cv2.putText(pixels.copy(), text, (8, 18), 0, 0.45, (255, 255, 255))


def test_a_frozen_picture_is_found_under_a_running_clock():
    frames = [with_clock(noisy(scene("A"), 0), second) for second in range(130)]
    assert states(frames) == ["ok"] * 120 + ["frozen"] * 10


def test_a_frozen_picture_under_a_clock_is_found_through_an_encoder():
    still = noisy(scene("A"), 0)
    frames = through_h264([with_clock(still, second) for second in range(300)], crf="23", g="25")
    assert states(frames)[-1] == "frozen"


def test_a_still_scene_under_a_clock_is_not_frozen():
    frames = [with_clock(noisy(scene("A"), second, 1), second) for second in range(200)]
    assert set(states(through_h264(frames, crf="35", g="50"))) == {"ok"}
