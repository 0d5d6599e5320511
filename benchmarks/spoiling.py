"""Ways to spoil a picture, and ways to change one that spoil nothing. All are seeded."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from parkfed.media.frames import Pixels, encode_jpeg, read_frame, size_wh_of

Map = NDArray[np.float32]
Fill = Callable[[Pixels, Generator], Map]
"""What a frame shows where it is spoiled."""
Shape = Callable[[tuple[int, int], Generator], Map]
"""(height, width): 1 where a frame of that width and height is spoiled, and 0 elsewhere."""


def spoil(pixels: Pixels, fill: Fill, shape: Shape, rng: Generator) -> tuple[Pixels, Map]:
    """The frame as the camera would send it, with a sensor's noise, and where it is spoiled."""
    share = shape(size_wh_of(pixels), rng)
    noise = 2 * rng.standard_normal((*share.shape, 1), np.float32)
    mixed = pixels + share[..., None] * (fill(pixels, rng) + noise - pixels)
    return read_frame(encode_jpeg(mixed.clip(0, 255).astype(np.uint8))), share


def _clouds(size_wh: tuple[int, int], across: int, rng: Generator, channels: int = 1) -> Map:
    """From about 0 to 1, with that many bumps across."""
    coarse = rng.random((across * size_wh[1] // size_wh[0] + 1, across, channels), np.float32)
    smooth = cv2.resize(coarse, size_wh, interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth, np.float32).reshape(*size_wh[::-1], channels)


def _blur(pixels: Pixels, share_of_width: float) -> Map:
    return np.asarray(
        cv2.GaussianBlur(pixels, (0, 0), share_of_width * pixels.shape[1]), np.float32
    )


def _plain(pixels: Pixels, rng: Generator) -> Map:
    shading = 0.7 + 0.3 * _clouds(size_wh_of(pixels), 3, rng)
    return np.asarray(shading * rng.uniform(40, 230, 3), np.float32)


def _sacking(pixels: Pixels, rng: Generator) -> Map:
    weave = sum(_clouds(size_wh_of(pixels), across, rng) for across in (12, 50, 200))
    return np.asarray(weave * rng.uniform(40, 90, 3), np.float32)


def _smear(pixels: Pixels, rng: Generator) -> Map:
    return np.broadcast_to(pixels[len(pixels) // 3], pixels.shape).astype(np.float32)


def _macroblocks(pixels: Pixels, rng: Generator) -> Map:
    blocks = rng.uniform(0, 255, (len(pixels) // 16, pixels.shape[1] // 16, 3)).astype(np.float32)
    return np.asarray(
        cv2.resize(blocks, size_wh_of(pixels), interpolation=cv2.INTER_NEAREST), np.float32
    )


FILLS: dict[str, Fill] = {
    "a plain cover": _plain,
    "sacking": _sacking,
    "glare": lambda pixels, _: 0.3 * _blur(pixels, 0.004) + 235,
    "defocus": lambda pixels, rng: _blur(pixels, rng.uniform(0.004, 0.015)),
    "fog": lambda pixels, rng: (_blur(pixels, 0.001) - 190) * rng.uniform(0.05, 0.3) + 190,
    "smeared rows": _smear,
    "macroblocks": _macroblocks,
    "another view": lambda pixels, _: pixels[::-1, ::-1].astype(np.float32),
}


def _side(size_wh: tuple[int, int], rng: Generator) -> Map:
    """A third to two thirds of the frame, from any direction."""
    ys, xs = np.ogrid[: size_wh[1], : size_wh[0]]
    angle = rng.integers(8) * np.pi / 4
    depth = (xs / size_wh[0] - 0.5) * np.cos(angle) + (ys / size_wh[1] - 0.5) * np.sin(angle)
    return np.asarray(depth > rng.uniform(-0.15, 0.15), np.float32)


def _blot(size_wh: tuple[int, int], rng: Generator) -> Map:
    """Soft at its edge, as things on a lens are, and about half as high as the frame."""
    ys, xs = np.ogrid[: size_wh[1], : size_wh[0]]
    x, y = rng.uniform(0.2, 0.8, 2) * size_wh
    radius = rng.uniform(0.2, 0.3) * size_wh[1]
    return np.asarray((10 * (1 - np.hypot(xs - x, ys - y) / radius) + 0.5).clip(0, 1), np.float32)


SHAPES: dict[str, Shape] = {
    "all": lambda size_wh, _: np.ones(size_wh[::-1], np.float32),
    "a side": _side,
    "a blot": _blot,
}


def _squeezed(pixels: Pixels, rng: Generator) -> Pixels:
    small = cv2.resize(pixels, (352, 288), interpolation=cv2.INTER_AREA)
    return read_frame(encode_jpeg(np.asarray(small, np.uint8), 40))


def _shadows(pixels: Pixels, rng: Generator) -> Pixels:
    """Of trees in a low sun, over half of the ground."""
    size_wh = size_wh_of(pixels)
    leaves = _clouds(size_wh, 6, rng) + 0.5 * _clouds(size_wh, 60, rng)
    return np.asarray(pixels * (0.35 + 0.65 * (8 * (leaves - 0.7)).clip(0, 1)), np.uint8)


def _lamp_lit(pixels: Pixels, rng: Generator) -> Pixels:
    """Pools of orange light, and the noise of a sensor at high gain."""
    light = (0.2 + 0.6 * _clouds(size_wh_of(pixels), 5, rng).clip(0, 1) ** 2) * (1.2, 0.9, 0.5)
    noise = 5 * rng.standard_normal(pixels.shape, np.float32)
    return read_frame(encode_jpeg((pixels * light + noise).clip(0, 255).astype(np.uint8), 70))


HARMLESS: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    "a 352x288 sub-stream": _squeezed,
    "shadows": _shadows,
    "a lamp-lit night": _lamp_lit,
}


def nudge(rng: Generator, size_wh: tuple[int, int]) -> Map:
    """The homography of a camera that has turned by up to 3 degrees each way, and zoomed a bit."""
    width, height = size_wh
    lens = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    turn, _ = cv2.Rodrigues(np.radians(rng.uniform(-3, 3, 3)))
    zoom = np.diag([1, 1, rng.uniform(0.96, 1.04)])
    return np.asarray(lens @ zoom @ turn @ np.linalg.inv(lens), np.float32)


def _spray(size_wh: tuple[int, int], rng: Generator) -> Map:
    """A stroke of paint, which thins out into speckles."""
    stroke = np.zeros(size_wh[::-1], np.float32)
    corners = (rng.uniform(0, 1, (4, 2)) * size_wh).astype(np.int32)
    cv2.polylines(stroke, [corners], isClosed=False, color=1, thickness=size_wh[1] // 4)
    density = cv2.blur(stroke, (size_wh[1] // 6, size_wh[1] // 6))
    return np.asarray(1.3 * density > _clouds(size_wh, 250, rng)[..., 0].clip(0.01), np.float32)


def _leaves(size_wh: tuple[int, int], rng: Generator) -> Map:
    leaves, height = np.zeros(size_wh[::-1], np.float32), size_wh[1]
    for centre_xy in rng.normal(rng.uniform(0.3, 0.7, 2), 0.17, (14, 2)) * size_wh:
        cv2.ellipse(leaves, (centre_xy, (height / 3, height / 7), rng.uniform(0, 180)), 1, -1)
    return np.asarray(cv2.blur(leaves, (height // 80, height // 80)), np.float32)


def _web(size_wh: tuple[int, int], rng: Generator) -> Map:
    web, height = np.zeros(size_wh[::-1], np.float32), size_wh[1]
    for start, end in (rng.uniform(-0.2, 1.2, (40, 2, 2)) * size_wh).astype(int).tolist():
        cv2.line(web, start, end, 0.8, height // 60)
    return np.asarray(cv2.blur(web, (height // 60, height // 60)), np.float32)


def _drops(size_wh: tuple[int, int], rng: Generator) -> Map:
    drops = np.zeros(size_wh[::-1], np.float32)
    for centre_xy in (rng.random((25, 2)) * size_wh).astype(int).tolist():
        cv2.circle(drops, centre_xy, int(rng.uniform(0.03, 0.1) * size_wh[1]), 1, -1)
    return np.asarray(cv2.blur(drops, (9, 9)), np.float32)


def _refracted(pixels: Pixels, rng: Generator) -> Map:
    size_wh = size_wh_of(pixels)
    places_xy = np.dstack(np.meshgrid(*map(np.arange, size_wh))).astype(np.float32)
    places_xy += (_clouds(size_wh, 12, rng, channels=2) - 0.5) * size_wh[1] / 5
    bent = cv2.remap(_blur(pixels, 0.004), places_xy, None, cv2.INTER_LINEAR)
    return np.asarray(bent, np.float32)


def _foliage(pixels: Pixels, rng: Generator) -> Map:
    return np.asarray((0.4 + _clouds(size_wh_of(pixels), 40, rng)) * (50, 85, 30), np.float32)


def _snow(pixels: Pixels, rng: Generator) -> Map:
    grains = _clouds(size_wh_of(pixels), 150, rng) + _clouds(size_wh_of(pixels), 15, rng)
    return np.asarray(185 + 30 * grains.repeat(3, axis=2), np.float32)


def _shaken(pixels: Pixels, rng: Generator) -> Map:
    return np.asarray(cv2.blur(pixels, (pixels.shape[1] // 20, 1)), np.float32)


IRREGULAR: dict[str, tuple[Fill, Shape]] = {
    "spray paint": (_plain, _spray),
    "leaves": (_foliage, _leaves),
    "a web": (lambda pixels, _: np.full(pixels.shape, 225, np.float32), _web),
    "drops": (_refracted, _drops),
    "running water": (_refracted, SHAPES["all"]),
    "snow on the lens": (_snow, _side),
    "static": (lambda pixels, rng: 255 * rng.random(pixels.shape, np.float32), SHAPES["all"]),
    "a shaken camera": (_shaken, SHAPES["all"]),
}


def _hand(size_wh: tuple[int, int], rng: Generator) -> Map:
    hand, height = np.zeros(size_wh[::-1], np.float32), size_wh[1]
    palm_xy, angle = rng.uniform(0.2, 0.8, 2) * size_wh, rng.uniform(0, 2 * np.pi)
    cv2.circle(hand, palm_xy.astype(int).tolist(), height // 4, 1, -1)
    for finger in angle + 0.35 * np.arange(5):
        tip_xy = palm_xy + 0.7 * height * np.array([np.cos(finger), np.sin(finger)])
        cv2.line(hand, palm_xy.astype(int).tolist(), tip_xy.astype(int).tolist(), 1, height // 7)
    return np.asarray(cv2.blur(hand, (height // 25, height // 25)), np.float32)


def _skin(pixels: Pixels, rng: Generator) -> Map:
    return np.asarray(
        (0.7 + 0.3 * _clouds(size_wh_of(pixels), 8, rng)) * (205, 150, 125), np.float32
    )


def _rim(size_wh: tuple[int, int], rng: Generator) -> Map:
    ys, xs = np.ogrid[: size_wh[1], : size_wh[0]]
    distance = np.hypot(xs / size_wh[0] - 0.5, ys / size_wh[1] - 0.5)
    edge = distance + 0.1 * _clouds(size_wh, 10, rng)[..., 0]
    return np.asarray((12 * (edge - 0.32)).clip(0, 1), np.float32)


def _frost(pixels: Pixels, rng: Generator) -> Map:
    crystals = 50 * _clouds(size_wh_of(pixels), 120, rng)
    return np.asarray(0.4 * _blur(pixels, 0.01) + 110 + crystals, np.float32)


def _flare(pixels: Pixels, rng: Generator) -> Map:
    ys, xs = np.ogrid[: len(pixels), : pixels.shape[1]]
    x, y = rng.uniform(0.2, 0.8, 2) * size_wh_of(pixels)
    light = 400 * np.exp(-((np.hypot(xs - x, ys - y) / (0.35 * len(pixels))) ** 2))
    return np.asarray(pixels + light[..., None] * (1, 0.95, 0.85), np.float32)


def _tarpaulin(pixels: Pixels, rng: Generator) -> Map:
    size_wh = size_wh_of(pixels)
    stripes = np.sin(np.arange(size_wh[0])[:, None] / 9 + 8 * _clouds(size_wh, 5, rng)) > 0
    return np.where(stripes, (200, 200, 205), rng.uniform(20, 150, 3)).astype(np.float32)


def _torn(pixels: Pixels, rng: Generator) -> Map:
    bands = np.array_split(pixels, len(pixels) // 16)
    rolled = [np.roll(band, rng.integers(pixels.shape[1]), axis=1) for band in bands]
    return np.vstack(rolled).astype(np.float32)


HELD_OUT: dict[str, tuple[Fill, Shape]] = {
    "a hand": (_skin, _hand),
    "frost": (_frost, _rim),
    "the sun": (_flare, SHAPES["all"]),
    "a striped tarpaulin": (_tarpaulin, _side),
    "torn rows": (_torn, _side),
}
"""No threshold or rule was chosen on these."""
