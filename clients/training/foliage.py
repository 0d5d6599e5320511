"""Drawn foliage over training crops.

The oracle misses a car behind a tree, so its labels cannot teach one. Hiding the cars that it did
find behind drawn leaves and twigs can.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from parkfed.detections import Detections, Floats
from parkfed.media.frames import Pixels, size_wh_of

_COLOURS = np.array([(70, 95, 45), (175, 140, 50), (95, 75, 60)])  # summer, autumn and bark
_DENSITY = (0.4, 0.85)  # at the heart of a crown
_LEAF_SIZE = (1, 3)  # in pixels
_BARE_SHARE = 0.3
_TWIGS = 40

_Mask = NDArray[np.uint8]
_Point = NDArray[np.float64]


def behind_foliage(crop: Pixels, boxes: Detections, chance: float, rng: Generator) -> Pixels:
    """Each box gets a crown by that chance. As many stand anywhere, so that none implies a car."""
    hidden = boxes[rng.random(len(boxes)) < chance]
    covered = crop.copy()
    for centre, size_wh in zip(hidden.centres_xy, hidden.sizes_wh, strict=True):
        near = centre + rng.uniform(-0.4, 0.4, 2) * size_wh
        for place in (near, rng.uniform(0, size_wh_of(crop))):
            _draw_crown(covered, place, size_wh.mean() * rng.uniform(0.5, 1), rng)
    return covered


def _draw_crown(image: Pixels, centre_xy: _Point, radius: float, rng: Generator) -> None:
    left, top = (centre_xy - radius).clip(0).astype(int)
    right, bottom = (centre_xy + radius).clip(0).astype(int)
    patch = image[top:bottom, left:right]
    if not patch.size:
        return
    shape, heart = patch.shape[:2], centre_xy - (left, top)
    draw = _twigs if rng.random() < _BARE_SHARE else _leaves
    opacity = cv2.GaussianBlur(draw(shape, heart, radius, rng), (0, 0), 0.5)[..., None] / 255
    colour = rng.dirichlet(np.full(len(_COLOURS), 0.5)) @ _COLOURS
    shades = 0.4 + 1.1 * _noise(shape, rng.uniform(*_LEAF_SIZE), rng)
    patch[:] = (patch + opacity * (colour * shades[..., None] - patch)).clip(0, 255)


def _leaves(shape: tuple[int, ...], heart_xy: _Point, radius: float, rng: Generator) -> _Mask:
    ys, xs = np.indices(shape)
    outwards = np.hypot(xs - heart_xy[0], ys - heart_xy[1]) / radius
    density = rng.uniform(*_DENSITY) * (1 - outwards**4)
    leaf = rng.uniform(*_LEAF_SIZE)
    clumps = (_noise(shape, leaf, rng) + _noise(shape, 3 * leaf, rng)) / 2  # mostly 0.2 to 0.8
    return np.where((outwards < 1) & (clumps < 0.2 + 0.6 * density), 255, 0).astype(np.uint8)


def _twigs(shape: tuple[int, ...], heart_xy: _Point, radius: float, rng: Generator) -> _Mask:
    starts = heart_xy + rng.uniform(-0.7, 0.7, (_TWIGS, 2)) * radius
    ends = starts + rng.normal(0, 0.3, (_TWIGS, 2)) * radius
    mask = np.zeros(shape, np.uint8)
    lines = list(np.stack([starts, ends], axis=1).astype(np.int32))
    cv2.polylines(mask, lines, isClosed=False, color=(220,), lineType=cv2.LINE_AA)
    return mask


def _noise(shape: tuple[int, ...], grain: float, rng: Generator) -> Floats:
    coarse = rng.random([int(side / grain) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1]), np.float32)
