from itertools import islice

import numpy as np
import pytest

from parkfed.clients.training.crops import random_crops
from parkfed.config.recipe import Recipe, TrainingConfig
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.orchestrator.trained_camera import TrainedCamera
from parkfed.simulations.runtime.simulate import simulate
from parkfed.view import CameraView
from tests.clients.labelling.painted_cars import paint, rows_of_cars, save, served

NEAR, FAR = rows_of_cars(60, 4, 3), rows_of_cars(30, 21, 3)
SIDEWAYS = CameraView(quarter_turns=1)


def test_crops_are_upright_and_mostly_from_the_region(tmp_path):
    cars = rows_of_cars(20, 3, 3)
    frame = save(SIDEWAYS.upright_pixels(paint(cars, (640, 480))), tmp_path / "frame.png")
    view = CameraView(quarter_turns=3, region=(0, 0, 0.15, 0.2), image_size=640)
    config = TrainingConfig(crop_size=96, augment={"brightness": 0, "colour": 0})
    examples, rng = {frame: SIDEWAYS.upright_boxes(cars, (640, 480))}, np.random.default_rng(0)
    crops = list(islice(random_crops(examples, config, 64, 32, rng, lambda _: view), 40))
    assert 30 < sum(len(boxes) > 0 for _, boxes in crops) < 40
    for pixels, boxes in crops:
        for left, top, right, _ in boxes.scaled(96, 96).xyxy.astype(int):
            assert top == 0 or pixels[top + 3, (left + right) // 2, 0] == 255  # the red half


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["fedavg", "pooled"])
def test_each_camera_of_a_run_keeps_its_own_view(tmp_path, strategy):
    pictures = {
        "sideways": SIDEWAYS.upright_pixels(paint(NEAR, (400, 300))),
        "wide": paint(FAR, (1280, 160)),
    }
    for name, pixels in pictures.items():
        (folder := tmp_path / "data" / name).mkdir(parents=True)
        for number in range(2):
            save(pixels, folder / f"{number}.png")
    settings = {
        "data": {"path": str(tmp_path / "data")},
        "oracle": {"runtime": "torch", "slot_teacher": None},
        "student": {"weights": None, "head_width": 8},
        "training": {"steps": 1, "batch_size": 2, "crop_size": 64},
        "federation": {"rounds": 1},
        "strategy": strategy,
    }
    with served(Recipe.model_validate(settings)) as recipe:
        simulate(recipe, tmp_path / "run")
    sideways, wide = map(RunFolder.open(tmp_path / "run").card, pictures)
    assert (sideways.view.quarter_turns, sideways.image_size) == (3, 640)
    assert (wide.view.quarter_turns, wide.image_size) == (0, 1280)
    trained = TrainedCamera(tmp_path / "run", "sideways", runtime="torch")
    assert trained.analyser.predictor.card == sideways
