from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from parkfed.config.recipe import RenderedConfig
from parkfed.media.frames import read_frame, read_size_wh
from parkfed.simulations.datasets.rendered import RenderedCarPark, car_park
from parkfed.simulations.datasets.rendered.annotation import true_boxes, visible_slots
from parkfed.simulations.datasets.rendered.bodies import BODIES
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.layout import SLOTS
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.simulations.datasets.rendered.scene import Car, simulate_day
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, Viewpoint, viewpoint_of

SMALL = RenderedConfig(cameras=2, train_frames=3, test_frames=2)
DAY = list(simulate_day(16, np.random.default_rng(0)))
NOON = Light(13, Weather.OVERCAST)
MAGENTA = (255, 0, 255)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def frames_of(dataset, camera="camera1"):
    return [*dataset.cameras[camera].train, *dataset.cameras[camera].test]


def contents_of(dataset):
    return [path.read_bytes() for path in frames_of(dataset)]


def car_at(x, y, body="saloon"):
    return Car(BODIES[body], MAGENTA, (x, y, 0), heading=0)


def test_each_camera_has_its_frames_in_the_cache(cache):
    dataset = RenderedCarPark(SMALL)

    assert list(dataset.cameras) == ["camera1", "camera2"]
    for camera, split in dataset.cameras.items():
        assert (len(split.train), len(split.test)) == (3, 2)
        assert set(split.train).isdisjoint(split.test)
        for path in frames_of(dataset, camera):
            assert path.is_relative_to(cache)
            assert read_size_wh(path) == (640, 480)


def test_truth_covers_training_and_test_frames():
    dataset = RenderedCarPark(SMALL)
    truth = dataset.truth("camera2")

    assert list(truth.boxes) == list(truth.occupancy) == frames_of(dataset, "camera2")
    for path, boxes in truth.boxes.items():
        assert len(boxes) == sum(truth.occupancy[path].values()) > 0
        assert truth.slots.occupancy(boxes, FRAME_WH) == truth.occupancy[path]


def test_frames_are_rendered_once(monkeypatch):
    first = frames_of(RenderedCarPark(SMALL))
    monkeypatch.delattr(car_park, "draw_frame")

    assert frames_of(RenderedCarPark(SMALL)) == first


def test_a_new_version_renders_afresh_and_the_seed_fixes_the_frames(monkeypatch):
    old = RenderedCarPark(SMALL)
    old_contents = contents_of(old)
    monkeypatch.setattr(car_park, "RENDERER_VERSION", car_park.RENDERER_VERSION + 1)
    new = RenderedCarPark(SMALL)

    assert set(frames_of(new)).isdisjoint(frames_of(old))
    assert contents_of(new) == old_contents


def test_no_frame_repeats_across_days_or_seeds():
    configs = [
        RenderedConfig(cameras=1, train_frames=2, test_frames=2, seed=seed) for seed in (0, 1)
    ]

    assert len({frame for config in configs for frame in contents_of(RenderedCarPark(config))}) == 8


def test_a_day_runs_from_nearly_empty_to_full_in_every_weather():
    counts = [len(moment.cars) for moment in DAY]

    assert (min(counts), max(counts)) == (2, len(SLOTS))
    assert {moment.light.weather for moment in DAY} == set(Weather)


def test_most_cars_stay_put_between_frames():
    stayed = [
        after.cars.get(slot) == car
        for before, after in pairwise(DAY)
        for slot, car in before.cars.items()
    ]

    assert 0.5 < np.mean(stayed) < 0.9


@pytest.mark.parametrize(("cameras", "min_metres_apart"), [(9, 10), (90, 1)])
def test_cameras_stand_apart(cameras, min_metres_apart):
    positions = [np.array(viewpoint_of(index).position) for index in range(cameras)]

    assert min(np.linalg.norm(a - b) for a, b in combinations(positions, 2)) > min_metres_apart


def test_ninety_cameras_see_every_car_and_its_slot():
    for index in range(90):
        viewpoint = viewpoint_of(index)
        slots = visible_slots(viewpoint)
        for moment in DAY[1:8:3]:
            boxes = true_boxes(moment.cars.values(), viewpoint)

            assert len(boxes) == len(moment.cars)
            assert boxes.sizes_wh.max(axis=1).min() > 45
            assert slots.occupancy(boxes, FRAME_WH) == {
                slot.name: slot.name in moment.cars for slot in SLOTS
            }


@pytest.mark.parametrize("body", BODIES)
def test_a_box_fits_the_drawn_car(body):
    viewpoint, cars = viewpoint_of(1), [car_at(0, 0, body)]
    frame = draw_frame(cars, viewpoint, NOON).astype(int)
    empty = draw_frame([], viewpoint, NOON)
    changed_y, _ = np.nonzero(np.abs(frame - empty).max(axis=-1) > 40)
    painted_y, painted_x = np.nonzero(frame[..., 0] - frame[..., 1] > 100)
    (box,) = true_boxes(cars, viewpoint).xyxy

    assert box[:2] == pytest.approx([painted_x.min(), painted_y.min()], abs=2)
    # The tyres and the shade beneath the car reach lower than its paint.
    assert box[2] == pytest.approx(painted_x.max() + 1, abs=2)
    assert painted_y.max() < box[3] <= changed_y.max() + 1


@pytest.mark.parametrize(
    ("cars", "expected"),
    [
        pytest.param([], 0, id="empty"),
        pytest.param([car_at(0, 0), car_at(5, 3)], 2, id="both in view"),
        pytest.param([car_at(0, 0, "suv"), car_at(0, 3, "coupe")], 1, id="one hidden"),
        pytest.param([car_at(6.4, 0)], 1, id="half in the frame"),
        pytest.param([car_at(8.4, 0)], 0, id="a sliver at the edge"),
    ],
)
def test_only_visible_cars_have_boxes(cars, expected):
    at_eye_level = Viewpoint((0, -20, 1.5), heading=90, tilt=0, focal_length=1000)
    boxes = true_boxes(cars, at_eye_level)

    assert len(boxes) == expected
    assert np.all((boxes.xyxy >= 0) & (boxes.xyxy <= FRAME_WH * 2))


def test_a_turned_camera_loses_slots():
    viewpoint = viewpoint_of(0)
    turned = replace(viewpoint, heading=viewpoint.heading + 15)

    assert 0 < len(visible_slots(turned).outlines) < len(SLOTS)


@pytest.mark.parametrize("weather", Weather)
def test_dusk_is_darker_than_noon(weather):
    cars, viewpoint = DAY[8].cars.values(), viewpoint_of(0)
    noon, dusk = (draw_frame(cars, viewpoint, Light(hour, weather)) for hour in (13, 20))

    assert 10 < dusk.mean() < noon.mean() / 2


def test_extra_cameras_see_every_car_and_leave_the_others_as_they_are():
    dataset = RenderedCarPark(SMALL.model_copy(update={"extra_cameras": ("overhead", "far")}))

    assert list(dataset.cameras) == ["camera1", "camera2", "overhead", "far"]
    assert contents_of(dataset) == contents_of(RenderedCarPark(SMALL))
    for camera, shortest, longest in (("overhead", 85, 125), ("far", 18, 32)):
        truth = dataset.truth(camera)
        assert len(truth.slots.outlines) == len(SLOTS)
        for path, boxes in truth.boxes.items():
            lengths = boxes.sizes_wh.max(axis=1)
            assert len(boxes) == sum(truth.occupancy[path].values())
            assert shortest < lengths.min() <= lengths.max() < longest


def test_every_third_frame_can_be_a_lamp_lit_night():
    days = frames_of(RenderedCarPark(SMALL))
    mixed = frames_of(RenderedCarPark(SMALL.model_copy(update={"nights": True})))
    differs = [a.read_bytes() != b.read_bytes() for a, b in zip(days, mixed, strict=True)]
    red, _, blue = read_frame(mixed[1]).mean(axis=(0, 1))

    assert differs == [False, True, False, False, True]
    assert 15 < 1.5 * blue < red < read_frame(days[1]).mean()
