"""The quick recipe on real frames. It needs a folder `shared` beside the checkout."""

from pathlib import Path

import pytest

import parkfed

SHARED = Path(__file__).parents[2] / "shared"
CNRPARK = SHARED / "cnrpark-ext"
BODY = SHARED / "weights/yolov5n-coco-body.safetensors"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (CNRPARK.is_dir() and BODY.is_file()),
        reason="CNRPark-EXT and YOLOv5n's body are not in ../shared",
    ),
]


def test_students_find_the_cars_of_cnrpark(tmp_path):
    recipe = parkfed.load_recipe("fast", data=CNRPARK, settings=[f"student.weights={BODY}"])
    assert parkfed.simulate(recipe, tmp_path / "run").student.map50 >= 0.8
