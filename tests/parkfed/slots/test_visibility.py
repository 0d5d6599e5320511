import cv2
import numpy as np
import pytest

from benchmarks.spoiling import FILLS, HARMLESS, IRREGULAR, SHAPES, nudge, spoil
from parkfed.detections import Detections
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.slots.view_reference import ViewReference
from parkfed.slots.visibility import check_visibility
from tests.parkfed.slots.views import BOUNDS, FRAME_WH, empty, full, saved

LEFT = BOUNDS.xyxy[:, 2] < 320
RIGHT = BOUNDS.xyxy[:, 0] > 320


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    return {
        "none": None,
        "full": ViewReference.learn(saved(folder, [full()] * 3)),
        "empty": ViewReference.learn(saved(folder, [empty()] * 3)),
    }


@pytest.fixture(params=["none", "full", "empty"])
def any_reference(request, references):
    return references[request.param]


@pytest.fixture
def reference(references):
    return references["full"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def verdict(pixels, reference, bounds=BOUNDS):
    visibility = check_visibility(pixels, bounds, reference)
    return visibility.picture_state, int(visibility.hidden.sum())


def right_half(size_wh, _):
    return np.tile(np.arange(size_wh[0]) >= 320, (size_wh[1], 1)).astype(np.float32)


@pytest.mark.parametrize(
    "light",
    [
        Light(8, Weather.SUNNY),
        Light(12, Weather.RAINY),
        Light(20, Weather.OVERCAST),
        Light(23, Weather.OVERCAST, has_lamps_on=True),
    ],
    ids=["low sun", "rain", "dusk", "lamps"],
)
def test_other_cars_and_other_light_hide_nothing(any_reference, light):
    assert verdict(full(1, light), any_reference) == ("ok", 0)
    assert verdict(empty(light), any_reference) == ("ok", 0)


@pytest.mark.parametrize("change", HARMLESS)
def test_a_poorer_picture_hides_nothing(any_reference, change, rng):
    pixels = HARMLESS[change](full(1), rng)
    bounds = BOUNDS.scaled(*np.divide(pixels.shape[1::-1], FRAME_WH))
    assert verdict(pixels, any_reference, bounds) == ("ok", 0)


def test_a_plain_white_van_is_no_cover(any_reference):
    for left, top, right, bottom in BOUNDS.xyxy.clip(0).astype(int)[::3]:
        pixels = empty()
        pixels[top:bottom, left:right] = 245
        assert verdict(pixels, any_reference) == ("ok", 0)


def test_a_nudged_camera_still_sees_its_slots(reference, rng):
    for _ in range(5):
        motion = nudge(rng, FRAME_WH)
        pixels = cv2.warpPerspective(empty(), motion, FRAME_WH, borderMode=cv2.BORDER_REFLECT)
        corners = cv2.perspectiveTransform(BOUNDS.xyxy.reshape(1, -1, 2), motion)
        assert verdict(pixels, reference, Detections.of(corners.reshape(-1, 4))) == ("ok", 0)


@pytest.mark.parametrize(
    "pixels", [full(camera=1), np.roll(full(), 130, axis=1), full()[::-1].copy()]
)
def test_a_camera_that_looks_elsewhere_sees_no_slot(reference, pixels):
    assert verdict(pixels, reference) == ("moved", len(BOUNDS))


@pytest.mark.parametrize(
    ("fill", "state"),
    [("a plain cover", "covered"), ("defocus", "blurred"), ("smeared rows", "damaged")],
)
def test_what_takes_all_detail_needs_no_reference(any_reference, fill, state, rng):
    pixels, _ = spoil(full(1), FILLS[fill], SHAPES["all"], rng)
    visibility = check_visibility(pixels, BOUNDS, any_reference)
    assert (visibility.picture_state, visibility.is_usable) == (state, False)
    assert visibility.hidden.all()


def test_thick_fog_hides_every_slot_and_mist_none(any_reference):
    fog, mist = (((full(1) - 190.0) * clear + 190).astype(np.uint8) for clear in (0.12, 0.6))
    assert verdict(fog, any_reference) == ("hazy", len(BOUNDS))
    assert verdict(mist, any_reference) == ("ok", 0)


@pytest.mark.parametrize("name", ["running water", "static", "a shaken camera"])
def test_a_picture_that_is_full_of_the_wrong_detail_hides_every_slot(reference, name, rng):
    pixels, _ = spoil(full(1), *IRREGULAR[name], rng)
    assert check_visibility(pixels, BOUNDS, reference).hidden.all()


@pytest.mark.parametrize("fill", ["a plain cover", "sacking", "glare", "defocus", "macroblocks"])
def test_the_clear_half_of_a_picture_is_still_answered(reference, fill, rng):
    pixels, _ = spoil(full(1), FILLS[fill], right_half, rng)
    visibility = check_visibility(pixels, BOUNDS, reference)
    assert visibility.picture_state not in ("ok", "moved")
    assert visibility.is_usable
    assert visibility.hidden[RIGHT].all()
    assert not visibility.hidden[LEFT].any()


def test_the_rows_that_a_decoder_lost_are_damaged(any_reference):
    pixels = full(1)
    pixels[240:] = (0, 135, 0)
    visibility = check_visibility(pixels, BOUNDS, any_reference)
    assert visibility.picture_state == "damaged"
    assert visibility.hidden[BOUNDS.xyxy[:, 1] > 240].all()
    assert not visibility.hidden[BOUNDS.xyxy[:, 3] < 240].any()


def test_a_privacy_mask_hides_its_slots_in_a_sound_picture(any_reference):
    pixels = full(1)
    pixels[:, 320:] = 0
    visibility = check_visibility(pixels, BOUNDS, any_reference)
    assert visibility.picture_state == "ok"
    assert visibility.hidden[RIGHT].all()
    assert not visibility.hidden[LEFT].any()


def test_at_night_only_the_slots_under_a_lamp_are_seen(any_reference):
    pixels, (left, top, right, bottom) = full(1) // 25, BOUNDS.xyxy[3].astype(int)
    pixels[top:bottom, left:right] = full(1)[top:bottom, left:right] // 2
    visibility = check_visibility(pixels, BOUNDS, any_reference)
    assert visibility.picture_state == "dark"
    assert not visibility.hidden[3]
    assert visibility.hidden[BOUNDS.iou(BOUNDS)[3] == 0].all()


@pytest.mark.parametrize("colour", [0, 8, 128, 255, (0, 0, 200)])
def test_a_no_signal_screen_is_black(any_reference, colour):
    pixels = cv2.putText(np.full_like(full(), colour), "NO SIGNAL", (250, 240), 0, 0.8, (255,) * 3)
    visibility = check_visibility(pixels, BOUNDS, any_reference)
    assert (visibility.picture_state, visibility.is_usable) == ("black", False)


def test_a_plain_sky_is_no_cover(tmp_path):
    pixels = full()
    pixels[:130] = (170, 190, 220)
    below = Detections.of(BOUNDS.xyxy[BOUNDS.xyxy[:, 1] > 130])
    for reference in (None, ViewReference.learn(saved(tmp_path, [pixels]))):
        assert verdict(pixels, reference, below) == ("ok", 0)


def test_a_car_that_is_plainly_found_is_not_hidden(reference, rng):
    pixels, _ = spoil(full(1), FILLS["sacking"], right_half, rng)
    number = int(np.flatnonzero(RIGHT)[0])
    car = Detections.of(BOUNDS.xyxy[number], scores=[0.9])
    assert check_visibility(pixels, BOUNDS, reference).hidden[number]
    assert not check_visibility(pixels, BOUNDS, reference, car).hidden[number]


@pytest.mark.parametrize("size_wh", [(1, 1), (7, 3), (4000, 20), (30, 900)])
def test_a_frame_of_any_size_gets_an_answer_for_each_slot(any_reference, size_wh):
    slots = Detections.of([[0, 0, *size_wh], [-9, -9, -1, -1], [1, 1, 1, 1]])
    assert check_visibility(cv2.resize(full(), size_wh), slots, any_reference).hidden.shape == (3,)


def test_a_grey_mask_that_the_camera_always_paints_hides_its_slots(tmp_path):
    frames = [full(0), full(1), empty()]
    for pixels in frames:
        pixels[:, 320:] = 128
    reference = ViewReference.learn(saved(tmp_path, frames[:2]))
    visibility = check_visibility(frames[2], BOUNDS, reference)
    assert visibility.picture_state == "ok"
    assert visibility.hidden[RIGHT].all()
    assert not visibility.hidden[LEFT].any()


def test_no_strip_beside_a_spoiled_part_is_taken_for_ground(reference, rng):
    pixels, _ = spoil(full(1), FILLS["sacking"], right_half, rng)
    pixels = cv2.rectangle(pixels.copy(), (320, 0), (570, 480), (150, 110, 70), -1)
    at_the_edge = Detections.of([[580, 200, 630, 250]])
    assert check_visibility(pixels, at_the_edge, reference).hidden.all()
