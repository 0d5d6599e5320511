"""Daylight, by the hour and the weather, and the lamps at night."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from parkfed.simulations.datasets.rendered.layout import (
    HALF_EXTENT_X,
    HALF_EXTENT_Y,
    Array,
    direction,
)

_SUNRISE, _SUNSET = 6, 20
_NOON_ELEVATION = 62  # degrees
_MIN_ELEVATION = 18  # a lower sun would throw shadows across the whole car park
_NIGHT_LEVEL = 0.3
_LAMPS_XY = np.array([(-0.7, 1), (0.7, 1), (0, -1)]) * (HALF_EXTENT_X, HALF_EXTENT_Y)
_LAMP_HEIGHT = 7
_LAMP_RGB = (2.6, 1.7, 0.6)  # sodium, right beneath it
_UNLIT = 0.6  # the glow of a town


class Weather(StrEnum):
    SUNNY = "sunny"
    OVERCAST = "overcast"
    RAINY = "rainy"


_SKY_RGB = {
    Weather.SUNNY: (0.62, 0.66, 0.76),
    Weather.OVERCAST: (0.95, 0.96, 0.99),
    Weather.RAINY: (0.78, 0.82, 0.88),
}


@dataclass(frozen=True)
class Light:
    """Its colours are RGB gains on a surface's own colour. Any hour works, dusk included."""

    hour: float
    weather: Weather
    has_lamps_on: bool = False

    @property
    def towards_sun(self) -> Array:
        elevation = max(_NOON_ELEVATION * self._sun_height, _MIN_ELEVATION)
        return direction(-180 * self._share_of_day, elevation)

    @property
    def sky_rgb(self) -> Array:
        """What reaches every surface, in shadow too."""
        level = _NIGHT_LEVEL + (1 - _NIGHT_LEVEL) * self._sun_height**0.25
        return np.asarray(np.multiply(_SKY_RGB[self.weather], level))

    @property
    def sun_rgb(self) -> Array:
        """What a surface that faces the sun gets on top. A low sun is weaker and redder."""
        if self.weather is not Weather.SUNNY:
            return np.zeros(3)
        return np.asarray(
            np.array([0.66, 0.6, 0.46]) * self._sun_height ** np.array([0.1, 0.3, 0.6])
        )

    @property
    def _share_of_day(self) -> float:
        return (self.hour - _SUNRISE) / (_SUNSET - _SUNRISE)

    @property
    def _sun_height(self) -> float:
        """1 at midday, 0 all night."""
        return max(math.sin(math.pi * self._share_of_day), 0)


LAMP_LIT_NIGHT = Light(23, Weather.OVERCAST, has_lamps_on=True)


def lamp_gain(ground_xy: Array) -> Array:
    """(..., 3) the RGB gain on the night's light at (..., 2) points of the ground."""
    squared_distances = ((ground_xy[..., None, :] - _LAMPS_XY) ** 2).sum(axis=-1)
    strength = ((1 + squared_distances / _LAMP_HEIGHT**2) ** -1.5).sum(axis=-1, keepdims=True)
    return np.asarray(_UNLIT + strength * _LAMP_RGB)
