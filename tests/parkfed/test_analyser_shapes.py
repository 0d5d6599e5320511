"""Squeezed and cropped frames, and slot files at other scales, through the whole analyser."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from parkfed.analyser import FrameAnalyser
from parkfed.config.recipe import RenderedConfig, StudentConfig
from parkfed.media.frames import read_frame, resize, size_wh_of
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.slots.outlines import Slots
from parkfed.slots.view_reference import ViewReference

SIZE_WH = (640, 480)


@pytest.fixture(scope="module")
def site():
    car_park = RenderedCarPark(RenderedConfig(cameras=1))
    split, truth = car_park.cameras["camera1"], car_park.truth("camera1")
    frame = max(split.test, key=lambda frame: len(truth.boxes[frame]))
    return SimpleNamespace(
        pixels=read_frame(frame),
        cars=truth.boxes[frame],
        slots=truth.slots,
        reference=ViewReference.learn(split.train),
    )


def look(site, pixels, slots=None, *, has_reference=True):
    def detect(seen, _min_score):
        """As a student does, it knows cars only in the shape that it was trained on."""
        scale = np.divide(size_wh_of(seen), SIZE_WH)
        return site.cars.scaled(*scale) if abs(scale[0] / scale[1] - 1) < 0.01 else site.cars[:0]

    predictor = SimpleNamespace(detect=detect, card=SimpleNamespace(class_names=["vehicle"]))
    reference = site.reference if has_reference else None
    analyser = FrameAnalyser(predictor, StudentConfig(), slots or site.slots, reference=reference)
    return analyser.look(pixels)


@pytest.mark.parametrize(
    ("size_wh", "has_reference"), [((704, 576), True), ((640, 360), True), ((704, 576), False)]
)
def test_a_squeezed_frame_has_the_same_states_and_boxes_in_its_own_pixels(
    site, size_wh, has_reference
):
    states = look(site, site.pixels).slots
    result = look(site, resize(site.pixels, size_wh), has_reference=has_reference)
    assert True in states.values()
    assert result.slots == states
    expected = site.cars.scaled(*np.divide(size_wh, SIZE_WH))
    np.testing.assert_allclose(result.boxes.xyxy, expected.xyxy, atol=0.1)


def test_slots_may_be_drawn_on_the_squeezed_frame(site):
    result = look(site, resize(site.pixels, (640, 360)), site.slots.stretched_to((640, 360)))
    assert result.slots == look(site, site.pixels).slots


@pytest.mark.parametrize(
    ("size_wh", "has_reference"), [((704, 576), True), ((480, 480), True), ((480, 480), False)]
)
def test_a_cropped_frame_is_unknown(site, size_wh, has_reference):
    cropped = resize(site.pixels[:400, 100:500], size_wh)
    result = look(site, cropped, has_reference=has_reference)
    assert set(result.slots.values()) == {None}
    assert result.fault


def test_with_no_reference_the_cars_show_up_a_crop_of_a_standard_size(site):
    cropped = SimpleNamespace(**vars(site) | {"cars": site.cars.scaled(1.4, 1.4)})
    result = look(cropped, resize(site.pixels[:343, :457], (704, 576)), has_reference=False)
    assert set(result.slots.values()) == {None}


def test_shares_give_the_same_states_and_a_sub_stream_s_pixels_are_refused(site):
    shares = Slots(site.slots.stretched_to((1, 1)).outlines, None)
    assert look(site, site.pixels, shares).slots == look(site, site.pixels).slots
    result = look(site, site.pixels, replace(site.slots.stretched_to((320, 240)), size_wh=None))
    assert set(result.slots.values()) == {None}
    assert "scale" in str(result.refusal)
