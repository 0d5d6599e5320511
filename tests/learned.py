"""The one small run whose student has learned. Those of the `tiny` recipe are useless."""

import shutil
from functools import cache

from parkfed.config.loading import changed, load_recipe
from parkfed.simulations.runtime.simulate import simulate

LEARNS = {
    "data.cameras": ["camera1"],
    "data.rendered.test_frames": 4,
    "labels.frames": 4,
    "student": {"image_size": 256, "head_width": 16},
    "training": {"steps": 80, "crop_size": 128, "batch_size": 4},
}


def learned_run(tiny_recipe_file, tmp_path_factory):
    """A copy, which the caller may change."""
    original = _trained(tiny_recipe_file, tmp_path_factory.getbasetemp() / "original")
    return shutil.copytree(original, tmp_path_factory.mktemp("learned"), dirs_exist_ok=True)


@cache
def _trained(tiny_recipe_file, out):
    assert not simulate(changed(load_recipe(tiny_recipe_file), LEARNS), out).problems
    return out
