"""Overlapping tiles, in which small objects are large enough for the teacher."""

from dataclasses import dataclass

import numpy as np

from parkfed.config.recipe import TilesConfig
from parkfed.detections import Detections
from parkfed.media.frames import Pixels
from parkfed.view import Window

_EDGE_MARGIN = 0.007  # as a share of the tile


@dataclass(frozen=True)
class Tile:
    """A rectangle of a frame, in the frame's pixels."""

    xyxy: tuple[int, int, int, int]
    frame_wh: tuple[int, int]

    def cut_from(self, pixels: Pixels) -> Pixels:
        left, top, right, bottom = self.xyxy
        return pixels[top:bottom, left:right]

    def place(self, shares: Detections) -> Detections:
        """Move boxes given as shares of the tile to the frame, without those that it cut."""
        left, top, right, bottom = self.xyxy
        inner_edges = np.not_equal(self.xyxy, (0, 0, *self.frame_wh))
        near_edges = np.hstack([shares.xyxy[:, :2], 1 - shares.xyxy[:, 2:]]) < _EDGE_MARGIN
        whole = shares[np.count_nonzero(near_edges & inner_edges, axis=1) == 0]
        placed = whole.scaled(right - left, bottom - top).shifted(left, top).clipped(self.frame_wh)
        return placed[placed.areas > 0]  # a teacher also finds boxes in its padding


def tile_at(window: Window, frame_wh: tuple[int, int]) -> Tile:
    """Rounded outwards, so that it is never empty."""
    left, top = np.floor(np.multiply(window[:2], frame_wh)).astype(int).tolist()
    right, bottom = np.ceil(np.multiply(window[2:], frame_wh)).astype(int).tolist()
    return Tile((left, top, right, bottom), frame_wh)


def cover(frame_wh: tuple[int, int], config: TilesConfig) -> list[Tile]:
    share = 1 / (config.grid - (config.grid - 1) * config.overlap)
    width, height = (max(1, round(side * share)) for side in frame_wh)
    lefts = np.linspace(0, frame_wh[0] - width, config.grid, dtype=int).tolist()
    tops = np.linspace(0, frame_wh[1] - height, config.grid, dtype=int).tolist()
    return [Tile((x, y, x + width, y + height), frame_wh) for y in tops for x in lefts]
