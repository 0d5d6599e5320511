"""A car park made up at random: its bays, its cars, its light and where the camera stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from parkfed.simulations.datasets.rendered.bodies import BODIES, Body
from parkfed.simulations.datasets.rendered.layout import Array, direction
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.simulations.datasets.rendered.mesh import Rgb
from parkfed.simulations.datasets.rendered.scene import Car
from parkfed.simulations.datasets.rendered.viewpoint import Viewpoint

TILTS = (18, 62)
"""Degrees below the horizon. Views from straight above are kept out, to test the probe on."""

_PIXELS_PER_METRE = (26, 38)
_BAYS_PER_ROW = 8
_TALL_BODIES = (
    Body(4.9, 1.95, 1.95, waist=1.2, cabin=(-2.35, 1.6), roof=(-2.2, 0.95)),  # a van
    Body(4.3, 1.8, 1.8, waist=1.08, cabin=(-2.05, 1.25), roof=(-1.9, 0.6)),  # a small van
    Body(5.0, 1.85, 1.72, waist=1.1, cabin=(-0.7, 1.3), roof=(-0.45, 0.6)),  # a pickup
)


@dataclass(frozen=True)
class Bay:
    """A painted bay. Its heading is that of its long sides, in degrees anticlockwise from x."""

    x: float
    y: float
    heading: float
    length: float
    width: float

    def points(self, shares: ArrayLike) -> Array:
        """(N, 3) on the ground, from shares of its length and width about its centre."""
        axes = [
            self.length * direction(self.heading, 0),
            self.width * direction(self.heading + 90, 0),
        ]
        return np.asarray(np.asarray(shares) @ axes + (self.x, self.y, 0))

    @property
    def corners(self) -> Array:
        return self.points([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


@dataclass(frozen=True)
class Scene:
    bays: Sequence[Bay]
    cars: Mapping[Bay, Car]
    viewpoint: Viewpoint
    light: Light


def random_scene(rng: Generator) -> Scene:
    bays, demand = _random_bays(rng), rng.uniform(0.3, 0.7)
    weather = list(Weather)[rng.choice(3, p=(0.5, 0.35, 0.15))]
    return Scene(
        bays=bays,
        cars={bay: _random_car(bay, rng) for bay in bays if rng.random() < demand},
        viewpoint=_random_viewpoint(rng),
        light=Light(rng.uniform(6.5, 19.5), weather),
    )


def _random_bays(rng: Generator) -> list[Bay]:
    """Three rows, square or slanted, back to back or with a gap."""
    length, width = rng.uniform(4.5, 5.4), rng.uniform(2.2, 3.0)
    heading = float(rng.choice([90, 90, 90, 60, 45]))
    sine = np.sin(np.radians(heading))
    pitch, depth = width / sine, length * sine + width * np.cos(np.radians(heading))
    before, behind = depth + rng.choice([0, 0, 1.2, 5], 2)
    return [
        Bay((index - _BAYS_PER_ROW / 2 + shift) * pitch, y, heading, length, width)
        for y, shift in zip((-before, 0, behind), rng.random(3), strict=True)
        for index in range(_BAYS_PER_ROW)
    ]


def _random_car(bay: Bay, rng: Generator) -> Car:
    ((x, y, _),) = bay.points([rng.normal(0, (0.06, 0.06))])
    return Car(
        body=_bodies()[int(rng.integers(len(_bodies())))],
        paint=_random_paint(rng),
        position=(x, y, 0),
        heading=bay.heading + 180 * rng.integers(2) + rng.normal(0, 3),
    )


@cache
def _bodies() -> Sequence[Body]:
    return [*BODIES.values(), *BODIES.values(), *_TALL_BODIES]


def _random_paint(rng: Generator) -> Rgb:
    """Most real cars are black, grey or white, and those are the hard ones."""
    if rng.random() < 0.75:
        rgb = rng.choice([8, 20, 35, 60, 100, 150, 190, 235, 250]) * rng.uniform(0.94, 1.02, 3)
    else:
        rgb = rng.uniform(0.1, 1, 3) ** 2 * rng.uniform(60, 250)
    red, green, blue = rgb.astype(int).tolist()
    return red, green, blue


def _random_viewpoint(rng: Generator) -> Viewpoint:
    heading, tilt, distance = rng.uniform(0, 360), rng.uniform(*TILTS), rng.uniform(22, 70)
    x, y, z = -distance * direction(heading, -tilt)
    return Viewpoint((x, y, z), heading, tilt, distance * rng.uniform(*_PIXELS_PER_METRE))
