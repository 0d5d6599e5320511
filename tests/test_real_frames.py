"""Accuracy on real frames. It needs a folder `shared` beside the checkout."""

from pathlib import Path

import pytest

import parkfed

SHARED = Path(__file__).parents[2] / "shared"
CNRPARK = SHARED / "cnrpark-ext"
PKLOT = SHARED / "pklot"
BODY = SHARED / "weights/yolov5n-coco-body.safetensors"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (CNRPARK.is_dir() and PKLOT.is_dir() and BODY.is_file()),
        reason="CNRPark-EXT, PKLot and YOLOv5n's body are not in ../shared",
    ),
]


def test_students_find_the_cars_of_cnrpark(tmp_path):
    recipe = parkfed.load_recipe("fast", data=CNRPARK, settings=[f"student.weights={BODY}"])
    assert parkfed.simulate(recipe, tmp_path / "run").student.map50 >= 0.8


@pytest.mark.parametrize(
    ("site", "data", "camera"), [("cnrpark", CNRPARK, "camera5"), ("pklot", PKLOT, "PUCPR")]
)
def test_default_settings_tell_the_slots_of_two_sites(site, data, camera, tmp_path):
    settings = [f"student.weights={BODY}", f"data.cameras=[{camera}]", "scoring.oracle=false"]
    recipe = parkfed.load_recipe(site, data=data, settings=settings)
    slots = parkfed.simulate(recipe, tmp_path / "run").occupancy
    assert slots.accuracy >= 0.985
    assert slots.falsely_free <= 0.01
    assert slots.unknown <= 0.003
