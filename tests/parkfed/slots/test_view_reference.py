import cv2
import numpy as np
import pytest

from benchmarks.spoiling import FILLS, SHAPES, spoil
from parkfed.errors import ParkfedError
from parkfed.slots.texture import Texture
from parkfed.slots.view_reference import ViewReference
from parkfed.storage.tensor_files import read_tensors, write_tensors
from tests.parkfed.slots.views import empty, full, saved


@pytest.fixture
def reference(tmp_path):
    return ViewReference.learn(saved(tmp_path, [full(0), full(1), empty()]))


def likeness(reference, pixels):
    return reference.likeness(Texture.of(pixels, reference.small_wh))


def test_dark_covered_and_unreadable_frames_are_left_out(reference, tmp_path):
    sacking, _ = spoil(full(), FILLS["sacking"], SHAPES["all"], np.random.default_rng(0))
    frames = saved(tmp_path, [full() // 20, full(0), sacking, sacking, full(1), empty()])
    learned = ViewReference.learn([tmp_path / "missing.jpg", *frames])
    np.testing.assert_allclose(learned.pattern, reference.pattern, atol=1e-6)


def test_frames_from_after_a_nudge_are_moved_into_line(tmp_path):
    nudged = np.roll(empty(), (20, 25), axis=(0, 1))
    learned = ViewReference.learn(saved(tmp_path, [full(0), full(1), full(2), nudged, nudged]))
    without = ViewReference.learn(saved(tmp_path, [full(0), full(1), full(2)]))
    assert likeness(learned, empty()) > likeness(without, empty()) + 0.05
    assert likeness(learned, nudged) < 0.1


def test_an_odd_first_frame_does_not_set_the_shape(tmp_path):
    learned = ViewReference.learn(saved(tmp_path, [full()[60:420], full(1), full(2)]))
    assert learned.size_wh == (640, 480)


def test_frames_that_show_nothing_give_no_reference(tmp_path):
    assert ViewReference.learn(saved(tmp_path, [full() // 20, full() * 0 + 128])) is None
    assert ViewReference.learn([]) is None


def test_a_squeezed_frame_is_the_same_view_and_a_cropped_one_is_not(reference):
    assert reference.is_view_of(cv2.resize(full(2), (704, 400)))
    assert not reference.is_view_of(full(2)[60:420])
    assert not reference.is_view_of(full(2, camera=1))


def test_a_private_region_leaves_no_trace(tmp_path):
    private, other = np.zeros((48, 64), np.uint8), full()
    private[10:20, 10:30] = 1
    other[100:200, 100:300] = 255 - other[100:200, 100:300]
    first, second = (ViewReference.learn(saved(tmp_path, [each])) for each in (full(), other))
    assert np.abs(first.pattern - second.pattern).max() > 1
    first, second = first.without(private), second.without(private)
    assert not first.pattern[40:80, 40:120].any()
    assert np.abs(first.pattern - second.pattern).mean() < 0.002
    assert likeness(first, full()) > 0.7


def test_it_is_read_as_it_was_written(reference, tmp_path):
    reference.write(path := tmp_path / "view.safetensors")
    again = ViewReference.read(path)
    assert (again.size_wh, again.sharpness) == ((640, 480), pytest.approx(reference.sharpness))
    assert np.array_equal(again.pattern, reference.pattern)
    assert np.array_equal(again.detail, reference.detail)


@pytest.mark.parametrize(
    ("note", "message"),
    [("", "not a camera's usual view"), ('{"format_version": 2}', "newer")],
)
def test_another_file_or_a_newer_one_is_refused(reference, tmp_path, note, message):
    reference.write(path := tmp_path / "view.safetensors")
    write_tensors(path, read_tensors(path)[0], note)
    with pytest.raises(ParkfedError, match=message):
        ViewReference.read(path)
