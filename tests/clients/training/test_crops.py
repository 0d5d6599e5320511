from itertools import islice

import numpy as np
import pytest
from PIL import Image

from parkfed.clients.training.crops import random_crops, transform_boxes
from parkfed.config.recipe import TrainingConfig
from parkfed.detections import Detections

BOX = (120, 100, 180, 140)
STILL = {"flip": 0, "zoom": 1, "brightness": 0, "colour": 0}


@pytest.fixture
def draw(tmp_path):
    image = Image.new("RGB", (400, 260))
    image.paste("red", BOX)
    image.save(tmp_path / "frame.png")

    def crops(boxes=BOX, seed=0, **values):
        examples, rng = {tmp_path / "frame.png": Detections.of(boxes)}, np.random.default_rng(seed)
        return list(islice(random_crops(examples, TrainingConfig(**values), 200, 32, rng), 20))

    return crops


@pytest.mark.parametrize(
    "change", [{}, {"flip": 1}, {"zoom": 1.5}, {"rotation": 180}, {"shear": 20}, {"noise": 5}]
)
def test_a_box_stays_on_its_object(draw, change):
    for crop, targets in draw(crop_size=256, augment=STILL | change):
        red = Image.fromarray(crop[..., 0] > crop[..., 1] + 100.0).getbbox()
        np.testing.assert_allclose(targets.xyxy * 256, [red], atol=2)


@pytest.mark.parametrize(("crop_size", "shape"), [(64, (64, 64, 3)), (None, (160, 224, 3))])
def test_crops_of_an_empty_frame_have_one_size_and_no_targets(draw, crop_size, shape):
    crops = draw(boxes=(), crop_size=crop_size)
    assert {(crop.shape, len(targets)) for crop, targets in crops} == {(shape, 0)}


def test_the_seed_decides_the_crops(draw):
    first, again, other = ([crop.tobytes() for crop, _ in draw(seed=seed)] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("shift", "kept"), [(5, [[5, 0, 15, 10]]), (-4, [[0, 0, 6, 10]]), (-8, []), (100, [])]
)
def test_a_box_that_is_mostly_outside_is_dropped(shift, kept):
    matrix = np.array([[1.0, 0, shift], [0, 1, 0]])
    assert transform_boxes(Detections.of([0, 0, 10, 10]), matrix, (50, 50)).xyxy.tolist() == kept
