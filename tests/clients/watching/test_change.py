import cv2
import pytest

from parkfed.clients.watching.change import ChangeDetector, cells_of
from tests.clients.watching.scenes import noisy, scene, through_h264


def changes(frames):
    """The numbers of the frames that the student would look at."""
    detector, numbers = ChangeDetector(), []
    for number, frame in enumerate(frames):
        if detector.has_changed(frame, cells := cells_of(frame)):
            detector.keep(cells)
            numbers.append(number)
    return numbers


def test_noise_and_compression_are_no_change():
    frames = [noisy(scene("A", (640, 480)), seed) for seed in range(20)]
    assert changes(through_h264(frames, crf="23", g="10")) == [0]


@pytest.mark.parametrize("dimming", [1, 4])
@pytest.mark.parametrize("paint", [(40, 40, 40), (0, -20, 40)], ids=["lighter", "bluer"])
def test_one_small_far_car_is_a_change(paint, dimming):
    before = scene("AB", (1920, 1080))
    after = before.copy()
    after[54:66, 902:922] = after[54:66, 902:922] + paint
    assert changes([before // dimming, before // dimming, after // dimming]) == [0, 2]


def test_slow_drift_adds_up():
    frames = [scene() for _ in range(30)]
    for level, frame in enumerate(frames):
        frame[20:26, 40:50] += level
    assert len(changes(frames)) >= 3


def test_another_size_is_a_change():
    assert changes([scene(), scene(size_wh=(640, 480))]) == [0, 1]


def test_a_clock_in_the_picture_stops_counting_but_a_car_does_not():
    frames = [scene("A" if second >= 55 else "") for second in range(60)]
    for second, frame in enumerate(frames):
        cv2.putText(frame, str(second % 10), (8, 16), 0, 0.4, (255, 255, 255))
    assert [number for number in changes(frames) if number > 40] == [55]


def test_a_picture_that_never_rests_is_always_looked_at():
    assert len(changes(noisy(scene(), seed, levels=30) for seed in range(40))) == 40
