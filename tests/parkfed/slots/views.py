"""Frames of the rendered car park, from one camera."""

from functools import cache

import numpy as np

from parkfed.media.frames import encode_jpeg, read_frame
from parkfed.simulations.datasets.rendered.annotation import visible_slots
from parkfed.simulations.datasets.rendered.drawing import draw_frame
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.simulations.datasets.rendered.scene import simulate_day
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, viewpoint_of

NOON = Light(12, Weather.OVERCAST)
BOUNDS = visible_slots(viewpoint_of(0)).bounds(FRAME_WH)


@cache
def _frame(cars_seed, light, camera):
    cars = []
    if cars_seed is not None:
        (midday,) = simulate_day(1, np.random.default_rng(cars_seed))
        cars = midday.cars.values()
    return read_frame(encode_jpeg(draw_frame(cars, viewpoint_of(camera), light)))


def full(seed=0, light=NOON, camera=0):
    return _frame(seed, light, camera).copy()


def empty(light=NOON):
    return _frame(None, light, 0).copy()


def saved(folder, frames):
    paths = [folder / f"{number}.jpg" for number in range(len(frames))]
    for path, pixels in zip(paths, frames, strict=True):
        path.write_bytes(encode_jpeg(pixels))
    return paths
