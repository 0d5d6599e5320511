"""What comes between a clean rendering and a real camera's picture."""

import cv2
import numpy as np
from numpy.random import Generator

from parkfed.detections import Floats
from parkfed.media.frames import Pixels, encode_jpeg, read_frame
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH
from parkfed.simulations.slot_probe.textures import log_uniform, noise, patches, scaled

_LAMP_TINTS = ((1, 0.62, 0.25), (1, 0.8, 0.5), (0.9, 1, 0.95), (0.8, 0.9, 1))
_EXPOSURE, _EXPOSURE_AT_NIGHT = (0.3, 0.58), (0.1, 0.35)  # the mean that the camera aims at
_LEAVES = ((70, 100, 45), (105, 125, 55), (50, 75, 45), (150, 125, 45), (125, 90, 50))
_MAX_COVER = 2 / 3
_SHRINK = (0.17, 1)  # a car is then from 20 to 170 pixels long


def add_poles(frame: Pixels, rng: Generator) -> None:
    for _ in range(rng.poisson(1)):
        foot = rng.uniform((0, 0), FRAME_WH)
        pole = np.array([foot, foot + rng.normal((0, -200), (15, 50))], np.int32)
        cv2.polylines(frame, [pole], False, [rng.uniform(20, 210)] * 3, int(rng.integers(2, 9)))


def behind_a_tree(crop: Pixels, rng: Generator) -> Pixels:
    """Twigs and leaves over up to two thirds of a crop. On the frame, they would be coarse."""
    side = 2 * len(crop)
    tree = np.zeros((side, side, 4), np.uint8)
    root, growth = rng.uniform(0, side, 2), rng.normal(0, side / 14, 2)
    steps = growth + rng.normal(0, side / 9, (rng.integers(3, 40), 1, 2))
    twigs = root + (steps + rng.normal(0, side / 30, (len(steps), 6, 2))).cumsum(axis=1)
    bark = np.multiply((1, 0.85, 0.7), rng.uniform(30, 140)).tolist()
    cv2.polylines(tree, list(twigs.astype(np.int32)), False, [*bark, 255], int(rng.integers(1, 3)))

    radius = log_uniform(1, 5, rng)
    count = int(rng.uniform(0, 0.35) * side**2 / radius**2)
    leaves = twigs.reshape(-1, 2)[rng.integers(twigs.size // 2, size=count)]
    leaves += rng.normal(0, side * rng.uniform(0.03, 0.15), (count, 2))
    colours = _LEAVES[rng.integers(len(_LEAVES))] * rng.uniform(0.25, 1.35, (count, 1))
    colours *= rng.normal(1, 0.06, (count, 3)) * np.sqrt(crop.mean() / 110)
    tips = leaves + rng.normal(0, radius, (count, 2))
    rows = np.column_stack([leaves, tips, colours]).astype(int).tolist()
    for x, y, tip_x, tip_y, *rgb in rows:
        cv2.line(tree, (x, y), (tip_x, tip_y), [*rgb, 255], round(radius))

    layer = cv2.resize(tree, crop.shape[:2], interpolation=cv2.INTER_AREA).astype(np.float32)
    layer = _blurred(layer, log_uniform(0.2, 1, rng))
    cover = layer[..., 3:] / 255
    if cover.mean() > _MAX_COVER:
        return crop
    opacity = rng.uniform(0.7, 1)
    return np.asarray(
        (crop * (1 - opacity * cover) + opacity * layer[..., :3]).clip(0, 255), np.uint8
    )


def photographed(frame: Pixels, rng: Generator) -> Pixels:
    """A smaller picture, in uneven light, with a lens's and a sensor's faults."""
    picture = _unevenly_lit(np.divide(frame, 255, dtype=np.float32), rng)
    shrink = rng.uniform(*np.sqrt(_SHRINK)) ** 2
    size_wh = (round(FRAME_WH[0] * shrink), round(FRAME_WH[1] * shrink))
    is_night = rng.random() < 0.25
    if is_night:
        picture = _lamp_lit(picture, rng)
    picture = np.asarray(cv2.resize(picture, size_wh, interpolation=cv2.INTER_AREA), np.float32)
    picture *= rng.uniform(*(_EXPOSURE_AT_NIGHT if is_night else _EXPOSURE)) / picture.mean()
    picture = _blurred(picture, log_uniform(0.25, 0.5 + 1.3 * shrink, rng))
    grain = log_uniform(0.005, 0.04, rng) if is_night else log_uniform(0.002, 0.02, rng)
    picture += grain * noise(size_wh, rng.uniform(1, 2), rng)[..., None]
    if rng.random() < 0.5:  # cameras sharpen
        picture += rng.uniform(0, 1.5) * (picture - _blurred(picture, 1.2))
    picture = _graded(picture, is_infrared=rng.random() < (0.35 if is_night else 0.03), rng=rng)
    pixels = (255 * picture).clip(0, 255).astype(np.uint8)
    return read_frame(encode_jpeg(pixels, quality=int(rng.integers(30, 96))))


def _unevenly_lit(picture: Floats, rng: Generator) -> Floats:
    """Reflections and the shadows of trees and buildings, on cars and ground alike."""
    gain = 1 + log_uniform(0.02, 0.12, rng) * noise(FRAME_WH, rng.uniform(6, 30), rng)
    if rng.random() < 0.4:
        shade = patches(FRAME_WH, log_uniform(20, 250, rng), rng.uniform(-0.3, 0.8), rng)
        gain *= 1.15 - rng.uniform(0.4, 0.85) * shade
    return scaled(picture, gain)


def _lamp_lit(picture: Floats, rng: Generator) -> Floats:
    pools = np.exp(rng.uniform(0.3, 0.8) * noise(FRAME_WH, rng.uniform(100, 250), rng))
    picture = scaled(picture, rng.uniform(0.2, 0.6) * pools)
    glare = np.zeros(picture.shape[:2], np.float32)
    for x, y in rng.integers((0, 0), FRAME_WH, (rng.poisson(6), 2)).tolist():
        cv2.circle(glare, (x, y), int(rng.integers(1, 7)), rng.uniform(0.5, 3), -1)
    picture += _blurred(glare, rng.uniform(1, 5))[..., None]
    tint = _LAMP_TINTS[rng.integers(len(_LAMP_TINTS))]
    return np.asarray(cv2.transform(picture, np.diag(tint)), np.float32)


def _graded(picture: Floats, *, is_infrared: bool, rng: Generator) -> Floats:
    """Saturation, white balance, gamma and haze."""
    saturation = 0 if is_infrared else rng.uniform(0.5, 1.3)
    balance = np.exp(rng.normal(0, 0 if is_infrared else 0.05, 3))
    mixing = np.diag(balance) @ (saturation * np.eye(3) + (1 - saturation) / 3)
    picture = cv2.transform(picture, mixing).clip(0, 1) ** log_uniform(0.7, 1.4, rng)
    haze = 0.5 * rng.random() ** 4
    return np.asarray((1 - haze) * picture + haze * picture.mean() * 1.3, np.float32)


def _blurred(picture: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma), np.float32)
