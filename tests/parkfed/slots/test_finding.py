import numpy as np
import pytest

from parkfed.config.recipe import RenderedConfig
from parkfed.detections import Detections
from parkfed.simulations.datasets.rendered.annotation import true_boxes, visible_slots
from parkfed.simulations.datasets.rendered.scene import simulate_day
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, viewpoint_of
from parkfed.slots.finding import in_reading_order
from parkfed.slots.places import parking_places

A, B, ROAD = [0, 0, 20, 40], [22, 0, 42, 40], [0, 100, 40, 120]
ACROSS, PART_OF_A, BEHIND_A = [11, 0, 31, 40], [2, 2, 14, 20], [10, 0, 30, 40]


@pytest.mark.parametrize(
    ("frames", "places"),
    [
        ([[], []], []),
        ([[A]], []),
        ([[A], [A, B], [B]], [A, B]),
        ([[A, ROAD], [A], [A, ROAD], [A], [A, ROAD]], [A]),
        ([[np.add(ROAD, [step * 15, 0] * 2)] for step in range(9)], []),
        ([[A]] * 197 + [[A, ROAD]] * 3, [A]),
        ([[A, B]] * 4 + [[ACROSS]] * 2, [A, B]),
        ([[A]] * 2 + [[A, PART_OF_A]] * 2, [A]),
        ([[A]] * 2 + [[A, BEHIND_A]] * 2, [A, BEHIND_A]),
        ([[np.add(A, shift)] for shift in (0, 0, 3, 3, -3, -3)], [A]),
        ([[A, B]] * 12, [A, B]),
        ([[A], [B]] * 6, [A, B]),
        ([[np.add(A, [shift, 0] * 2)] for shift in (0, 4, 0, -4) * 3], [A]),
    ],
    ids=[
        "empty",
        "one frame",
        "neighbours",
        "cars pass the same spot",
        "a car drives by",
        "a car waits briefly",
        "a car parks across two",
        "a part is boxed too",
        "neighbours in a slanted view",
        "cars stop a little apart",
        "no car moves",
        "never two frames running",
        "another car in every frame",
    ],
)
def test_only_where_cars_stay(frames, places):
    found = parking_places([Detections.of(boxes) for boxes in frames])
    assert sorted(found.xyxy.tolist()) == places


@pytest.mark.parametrize("slant", [0, 12, -12])
def test_reading_order_follows_rows(slant):
    corners = [(x * 30, y * 60 + x * slant) for y in range(3) for x in range(8)]
    places = Detections.of([[x, y, x + 28, y + 30] for x, y in corners])
    shuffled = places[np.random.default_rng(0).permutation(len(places))]
    assert in_reading_order(shuffled).xyxy.tolist() == places.xyxy.tolist()


@pytest.mark.parametrize("camera", range(RenderedConfig().cameras))
def test_the_rendered_car_park_gives_one_place_for_each_slot(camera):
    viewpoint = viewpoint_of(camera)
    day = simulate_day(24, np.random.default_rng(0))
    places = parking_places([true_boxes(moment.cars.values(), viewpoint) for moment in day])
    states = visible_slots(viewpoint).occupancy(places, FRAME_WH)
    assert len(places) == len(states)
    assert all(states.values())


@pytest.mark.parametrize("camera", range(RenderedConfig().cameras))
def test_short_stays_in_a_slanted_view_give_one_place_for_each_slot(camera):
    viewpoint, rng = viewpoint_of(camera), np.random.default_rng(0)
    moments = [next(simulate_day(4, rng)) for _ in range(60)]  # a third full, with new cars
    places = parking_places([true_boxes(moment.cars.values(), viewpoint) for moment in moments])
    slots = visible_slots(viewpoint)
    assert len(places) == len(slots.outlines)
    assert places.holds(slots.centres_xy(FRAME_WH)).any(axis=0).all()


@pytest.mark.parametrize(("frame_count", "cars_a_frame"), [(40, 3), (200, 1), (200, 3)])
def test_a_busy_aisle_is_no_place(frame_count, cars_a_frame):
    rng = np.random.default_rng(0)
    traffic = rng.uniform(0, 500, (frame_count, cars_a_frame, 1)) * [1, 0, 1, 0] + ROAD
    frames = [Detections.of([*cars, (A, B)[index % 2]]) for index, cars in enumerate(traffic)]
    assert sorted(parking_places(frames).xyxy.tolist()) == [A, B]


@pytest.mark.slow
def test_a_thousand_cars_in_two_hundred_frames():
    rng = np.random.default_rng(0)
    bays = np.array([np.add(A, [24 * x, 50 * y] * 2) for x in range(50) for y in range(20)])
    frames = [Detections.of(rng.normal(bays, 1)[rng.random(len(bays)) < 0.9]) for _ in range(200)]
    places = parking_places(frames)
    assert len(places) == len(bays)
    assert places.iou(Detections.of(bays)).max(axis=0).min() > 0.9
