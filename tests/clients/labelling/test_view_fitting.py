import numpy as np
import pytest

from parkfed.clients.labelling.label_store import LabelStore
from parkfed.clients.labelling.view_fitting import fit_view
from parkfed.config.loading import changed
from parkfed.config.recipe import Recipe, RenderedConfig
from parkfed.detections import Detections
from parkfed.media.frames import read_frame
from parkfed.protocol.oracle.client import connect
from parkfed.simulations.datasets.rendered import RenderedCarPark
from parkfed.view import WHOLE_PICTURE, CameraView
from tests.clients.labelling.painted_cars import paint, rows_of_cars, save, served, slots_under

RECIPE = Recipe.model_validate({"oracle": {"runtime": "torch", "slot_teacher": None}})
SIZE_WH = (800, 600)
NEAR, FAR = rows_of_cars(100, 5, 3), rows_of_cars(16, 30, 10)


@pytest.fixture
def fit(tmp_path):
    """Returns the view, the labels that it gives, and the number of calls."""

    def fit(pixels, slots=None, score=0.98, **settings):
        frame = save(pixels, tmp_path / "frame.png")
        with served(changed(RECIPE, settings), score) as recipe, connect(recipe) as oracle:
            store = LabelStore(tmp_path / "labels", oracle)
            view = fit_view([frame], slots, store, recipe)
            return view, store.labels(frame, view).above(view.min_score), oracle.calls

    return fit


def are_the_same(found, cars):
    return len(found) == len(cars) and (cars.iou(found).max(axis=1) > 0.9).all()


def test_large_cars_need_four_probes_and_no_tile_and_are_fitted_once(fit):
    view, labels, calls = fit(paint(NEAR, SIZE_WH))
    assert (view.quarter_turns, view.tiles, view.image_size, calls) == (0, (), 640, 5)
    assert view.car_size == pytest.approx(100 / 800)
    assert are_the_same(labels, NEAR)
    assert fit(paint(NEAR, SIZE_WH))[::2] == (view, 0)


@pytest.mark.parametrize("cars", [NEAR, FAR], ids=["near", "far"])
@pytest.mark.parametrize("turns", range(4))
def test_a_turned_camera_gets_every_car_in_its_own_pixels(fit, cars, turns):
    mounted = CameraView(quarter_turns=-turns % 4)
    view, labels, _ = fit(mounted.upright_pixels(paint(cars, SIZE_WH)))
    assert view.quarter_turns == turns
    assert are_the_same(labels, mounted.upright_boxes(cars, SIZE_WH))


@pytest.mark.slow
def test_a_thousand_cars_in_4k_are_a_thousand_boxes(fit):
    cars = rows_of_cars(56, 40, 25)
    view, labels, _ = fit(paint(cars, (3840, 2160)))
    assert are_the_same(labels, cars)
    assert view.image_size * view.car_size > 32


def test_a_panorama_s_student_sees_its_cars_large_enough(fit):
    cars = rows_of_cars(50, 39, 4)
    view, labels, _ = fit(paint(cars, (3000, 600)))
    assert are_the_same(labels, cars)
    assert view.image_size * view.car_size == pytest.approx(40, abs=1)


def test_tiles_go_only_where_the_far_cars_are(fit):
    cars = Detections.concatenate([rows_of_cars(30, 17, 2), rows_of_cars(100, 5, 2, top=300)])
    view, labels, _ = fit(paint(cars, SIZE_WH))
    assert are_the_same(labels, cars)
    assert min(top for _, top, _, _ in view.tiles) == 0
    assert max(bottom for *_, bottom in view.tiles) < 1


def test_perspective_tells_the_way_up_where_the_teacher_cannot(fit):
    cars = Detections.concatenate([rows_of_cars(50, 10, 2), rows_of_cars(100, 5, 2, top=300)])
    pixels = paint(cars, SIZE_WH)
    pixels[..., 0] = pixels[..., 2]  # so that they look the same at every turn
    assert [fit(np.rot90(pixels, -turns))[0].quarter_turns for turns in range(4)] == [0, 1, 2, 3]


def test_slots_lead_to_a_far_car_park_in_a_corner(fit):
    cars = rows_of_cars(20, 8, 4, left=1700, top=20)
    view, labels, _ = fit(paint(cars[::2], (2000, 1500)), slots_under(cars, (2000, 1500)))
    assert are_the_same(labels, cars[::2])
    assert view.region == pytest.approx((0.84, 0, 0.975, 0.1), abs=0.001)
    assert len(view.tiles) <= 4


def test_a_teacher_with_low_scores_keeps_its_labels(fit):
    view, labels, _ = fit(np.rot90(paint(NEAR, SIZE_WH), 2), score=0.55)
    assert (view.quarter_turns, len(labels)) == (2, len(NEAR))


@pytest.mark.parametrize("has_slots", [True, False])
def test_a_blind_teacher_is_reported_and_gets_no_tiles(fit, has_slots):
    slots = slots_under(FAR, SIZE_WH) if has_slots else None
    view, _, _ = fit(paint(FAR, SIZE_WH, seen_from_above=True), slots)
    assert (view.teacher_is_blind, view.quarter_turns, view.tiles) == (True, 0, ())
    assert view.car_size == (16 / 800 if has_slots else None)
    assert (view.region != WHOLE_PICTURE) == has_slots


def test_given_settings_win_and_cost_no_probe(fit):
    given = {
        "oracle.tiles": None,
        "labels.min_score": 0.2,
        "labels.quarter_turns": 0,
        "student.image_size": 128,
    }
    view, _, calls = fit(paint(FAR, SIZE_WH), **given)
    assert (view.tiles, view.min_score, view.image_size, calls) == ((), 0.2, 128, 1)


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_the_default_teacher_tells_which_way_is_up(tiny, tmp_path, turns):
    frames = [
        save(np.rot90(read_frame(frame), -turns), tmp_path / f"{number}.png")
        for number, frame in enumerate(RenderedCarPark(tiny.data.rendered).cameras["camera1"].train)
    ]
    with connect(tiny) as oracle:
        view = fit_view(frames, None, LabelStore(tmp_path, oracle), tiny)
    assert (view.quarter_turns, view.teacher_is_blind) == (turns, False)


def test_the_slot_teacher_shows_that_the_detector_is_blind_from_above(tiny, tmp_path):
    car_park = RenderedCarPark(
        RenderedConfig(cameras=1, extra_cameras=["overhead"], train_frames=4, test_frames=1)
    )
    with connect(tiny) as oracle:
        store = LabelStore(tmp_path, oracle)
        views = [
            fit_view(split.train, car_park.truth(name).slots, store, tiny)
            for name, split in car_park.cameras.items()
        ]
    assert [view.teacher_is_blind for view in views] == [False, True]
