"""A camera that can be turned, with a neighbour's window in its view."""

from functools import cache

import cv2
import numpy as np

SIZE_WH = (480, 360)
WINDOW = ((0.3, 0.3), (0.45, 0.3), (0.45, 0.5), (0.3, 0.5))
"""A mask that hides exactly the window, before any turn."""


@cache
def _ground(seed):
    """Three frames wide, with the first view in its middle."""
    rng, ground = np.random.default_rng(seed), np.full((1080, 1440, 3), 110, np.uint8)
    for x, y, w, h, grey in rng.integers([0, 0, 6, 6, 30], [1440, 1080, 40, 40, 200], (3000, 5)):
        ground[y : y + h, x : x + w] = grey
    ground[360 + 109 : 360 + 179, 480 + 145 : 480 + 215] = 255, 0, 255
    return ground


def view(right=0.0, down=0.0, degrees=0.0, *, site=0):
    """The shifts are in shares of the frame."""
    motion = cv2.getRotationMatrix2D((720, 540), degrees, 1)
    motion[:, 2] -= np.multiply([1 + right, 1 + down], SIZE_WH)
    return cv2.warpAffine(_ground(site), motion, SIZE_WH)


def dimmed(pixels, gain, veil=0, noise=0, seed=0):
    grain = np.random.default_rng(seed).normal(0, noise, (*pixels.shape[:2], 1))
    return (pixels * gain + veil + grain).clip(0, 255).astype(np.uint8)


def window_pixels(pixels):
    red, green, blue = np.moveaxis(pixels.astype(int), 2, 0)
    return int((np.minimum(red, blue) - green > 10).sum())


def black_share(pixels):
    return float((pixels.max(axis=2) < 8).mean())
