"""An outline's four corners, by which a slot's pixels are cut out of a frame."""

import cv2
import numpy as np

from parkfed.detections import Floats


def four_corners(outline: Floats) -> Floats:
    """Clockwise from the top left: its own, or else those of the tightest rectangle."""
    hull = cv2.convexHull(np.asarray(outline, np.float32))[:, 0]
    corners = hull if len(hull) == 4 else cv2.boxPoints(cv2.minAreaRect(hull))
    offsets = corners - corners.mean(axis=0)
    corners = corners[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    sides = np.roll(corners, -1, axis=0) - corners
    across = sides - np.roll(sides, 2, axis=0)
    top = np.abs(np.arctan2(across[:, 1], across[:, 0])).argmin()
    return np.asarray(np.roll(corners, -top, axis=0), np.float32)
