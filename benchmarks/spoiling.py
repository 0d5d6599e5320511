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
    return (pixels * (0.35 + 0.65 * (8 * (leaves - 0.7)).clip(0, 1))).astype(np.uint8)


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
