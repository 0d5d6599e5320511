"""Random patterns, for the ground and for the light."""

import cv2
import numpy as np
from numpy.random import Generator

from parkfed.detections import Floats


def noise(size_wh: tuple[int, int], cell: float, rng: Generator) -> Floats:
    """(H, W) smooth, about zero with a spread near one, in blobs about `cell` pixels wide."""
    width, height = size_wh
    coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, size_wh, interpolation=cv2.INTER_CUBIC), np.float32)


def patches(size_wh: tuple[int, int], cell: float, above: float, rng: Generator) -> Floats:
    """(H, W) from 0 to 1, with ragged edges. A higher `above` leaves fewer."""
    field = noise(size_wh, cell, rng) + rng.uniform(0.1, 0.7) * noise(size_wh, cell / 6, rng)
    return np.asarray(((field - above) * rng.uniform(2, 10)).clip(0, 1), np.float32)


def scaled(picture: Floats, gain: Floats) -> Floats:
    """An (H, W, 3) picture times an (H, W) gain."""
    return np.asarray(cv2.multiply(picture, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB)), np.float32)


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(low * (high / low) ** rng.random())
