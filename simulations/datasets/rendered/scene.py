"""A day in the car park: which cars stand where, and in what light."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parkfed.simulations.datasets.rendered.bodies import BODIES, Body
from parkfed.simulations.datasets.rendered.layout import SLOTS, Array, Slot
from parkfed.simulations.datasets.rendered.light import Light, Weather
from parkfed.simulations.datasets.rendered.mesh import Rgb
from parkfed.simulations.datasets.rendered.viewpoint import Viewpoint

_FIRST_HOUR, _LAST_HOUR = 7, 19
_FEWEST_CARS = 2
_TURNOVER = 0.25  # the chance that a car leaves between two frames
_WEATHER_SPELLS = 6
_PAINTS: tuple[Rgb, ...] = (
    (238, 238, 236),
    (226, 228, 232),
    (186, 190, 196),
    (150, 156, 165),
    (34, 36, 42),
    (196, 30, 34),
    (128, 24, 36),
    (34, 84, 176),
    (28, 46, 98),
    (112, 160, 204),
    (34, 98, 74),
    (232, 186, 44),
    (214, 104, 36),
    (196, 180, 150),
)


@dataclass(frozen=True)
class Car:
    """A parked car. Its heading is in degrees anticlockwise from x."""

    body: Body
    paint: Rgb
    position: tuple[float, float, float]
    heading: float

    @cached_property
    def rotation(self) -> Array:
        """(3, 3): rows of the body's coordinates, times this, are turned to the heading."""
        cos, sin = math.cos(math.radians(self.heading)), math.sin(math.radians(self.heading))
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    @cached_property
    def vertices(self) -> Array:
        return self.placed(self.body.mesh.vertices)

    def placed(self, points: Array) -> Array:
        """(N, 3) points of the body, in the car park's coordinates."""
        return points @ self.rotation + self.position


@dataclass(frozen=True)
class Moment:
    """What every camera looks at, at one time. `cars` is keyed by the name of the slot."""

    cars: Mapping[str, Car]
    light: Light


def simulate_day(moments: int, rng: np.random.Generator) -> Iterator[Moment]:
    """Evenly spaced moments of a day on which the car park fills until midday, then empties."""
    weathers = [list(Weather)[index] for index in rng.permutation(len(Weather))]
    spell_length = math.ceil(moments / _WEATHER_SPELLS)
    cars: dict[str, Car] = {}
    for index in range(moments):
        share_of_day = (index + 0.5) / moments
        demand = math.sin(math.pi * share_of_day)
        cars = _come_and_go(cars, max(round(demand * len(SLOTS)), _FEWEST_CARS), rng)
        hour = _FIRST_HOUR + share_of_day * (_LAST_HOUR - _FIRST_HOUR)
        yield Moment(cars, Light(hour, weathers[index // spell_length % len(weathers)]))


def far_to_near(cars: Iterable[Car], viewpoint: Viewpoint) -> list[Car]:
    """The order in which each car hides those before it."""
    return sorted(cars, key=lambda car: -math.dist(car.position, viewpoint.position))


def _come_and_go(cars: Mapping[str, Car], count: int, rng: np.random.Generator) -> dict[str, Car]:
    shuffled = [SLOTS[index] for index in rng.permutation(len(SLOTS))]
    staying = [slot.name for slot in shuffled if slot.name in cars and rng.random() > _TURNOVER]
    kept = {name: cars[name] for name in staying[:count]}
    free = [slot for slot in shuffled if slot.name not in kept]
    return kept | {slot.name: _park(slot, rng) for slot in free[: count - len(kept)]}


def _park(slot: Slot, rng: np.random.Generator) -> Car:
    return Car(
        body=list(BODIES.values())[rng.integers(len(BODIES))],
        paint=_PAINTS[rng.integers(len(_PAINTS))],
        position=(slot.x + rng.uniform(-0.2, 0.2), slot.y + rng.uniform(-0.2, 0.2), 0),
        heading=float(rng.choice([-90, 90])) + rng.uniform(-4, 4),
    )
