"""A frame's fine texture, measured so that the light and the resolution hardly alter it.

Maps are of a small grey copy of the frame, or of its cells, which are squares of `CELL` pixels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.detections import Floats
from parkfed.media.frames import Pixels

Cells = NDArray[np.bool_]

CELL = 8
TINY, SMALL, MEDIUM, LARGE, HALF = 3, 4, 6, 8, 12
"""The sides of squares, in cells. A frame's short side has 24."""
NIGHT_LEVEL = 15
"""A frame whose median grey level is lower shows little but its lamps and noise."""

_SHORT_SIDE = 192  # a camera's smallest sub-stream has more
_MAX_ASPECT = 8
_NOISE_LEVEL = 16  # added to the grey levels, or their ratios in the dark would be all noise
_SURROUNDINGS = 1.5  # a Gaussian's sigma, in pixels
_FAINT = 0.01  # of a pixel's brightness: a stain on tarmac stands out by about this much


def small_size_wh(frame_wh: tuple[int, int]) -> tuple[int, int]:
    """The size of the small copy: whole cells, in about the frame's shape."""
    width, height = (min(side / min(frame_wh), _MAX_ASPECT) * _SHORT_SIDE for side in frame_wh)
    return round(width / CELL) * CELL, round(height / CELL) * CELL


@dataclass(frozen=True, eq=False)
class Texture:
    grey: Floats

    @classmethod
    def of(cls, pixels: Pixels, size_wh: tuple[int, int]) -> Self:
        # Halving averages quickly. Averaging by any other factor takes several times as long.
        grey, twice_wh = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (2 * size_wh[0], 2 * size_wh[1])
        while grey.shape[1] > 2 * twice_wh[0] and grey.shape[0] > 2 * twice_wh[1]:
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        twice = cv2.resize(grey, twice_wh).astype(np.float32)
        return cls(_floats(cv2.resize(twice, size_wh, interpolation=cv2.INTER_AREA)))

    @cached_property
    def levels(self) -> Floats:
        """Each cell's mean grey level."""
        return cell_means(self.grey)

    @cached_property
    def median_level(self) -> float:
        """Without what is wholly black, as a privacy mask is."""
        return float(np.median(lit)) if (lit := self.levels[self.levels > 0]).size else 0

    @cached_property
    def pattern(self) -> Floats:
        """From -1 to 1: whether each pixel is darker or lighter than those around it.

        A faint stain counts nearly as much as a car, and unlike the car it is there every day.
        """
        relief = self._logs - self._surroundings
        return _floats(relief / (np.abs(relief) + _FAINT))

    @cached_property
    def grain(self) -> Floats:
        """Each cell's contrast between neighbouring pixels, as a share of its brightness."""
        return _cell_rms(self._logs - self._softened)

    @cached_property
    def detail(self) -> Floats:
        """The same over two or three pixels, to which noise adds little."""
        return _cell_rms(self._softened - self._surroundings)

    @cached_property
    def shading(self) -> Floats:
        """The same over about a cell, which outlasts a blur."""
        return _cell_rms(_floats(self._surroundings - cv2.blur(self._surroundings, (9, 9))))

    def steps(self, pixels: int) -> tuple[Floats, Floats]:
        """Each cell's contrast between pixels that lie so far apart: across, and down."""
        kernel = np.array([[-1, *[0] * (pixels - 1), 1]], np.float32)
        across, down = (cv2.filter2D(self._logs, -1, each) for each in (kernel, kernel.T))
        return _cell_rms(_floats(across)), _cell_rms(_floats(down))

    @cached_property
    def _logs(self) -> Floats:
        return _floats(np.log(self.grey + _NOISE_LEVEL))

    @cached_property
    def _softened(self) -> Floats:
        return _floats(cv2.GaussianBlur(self._logs, (3, 3), 0))

    @cached_property
    def _surroundings(self) -> Floats:
        return _floats(cv2.GaussianBlur(self._logs, (7, 7), _SURROUNDINGS))


def cell_means(values: Floats) -> Floats:
    for _ in range(CELL.bit_length() - 1):
        values = _floats(cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return values


def square_means(cells: Floats, side: int) -> Floats:
    """The mean of each square of `side` cells that lies in the frame, by its top left cell."""
    return _floats(cv2.blur(cells, (side, side), anchor=(0, 0))[: 1 - side, : 1 - side])


def square_maxima(cells: Floats, side: int) -> Floats:
    return _floats(cv2.dilate(cells, _square(side), anchor=(0, 0))[: 1 - side, : 1 - side])


def cells_under(squares: Cells, side: int) -> Cells:
    """The cells that any of the marked squares covers."""
    corners = np.zeros(np.add(squares.shape, side - 1), np.uint8)
    corners[: 1 - side, : 1 - side] = squares
    return np.asarray(cv2.dilate(corners, _square(side), anchor=(side - 1, side - 1)) > 0)


def grown(cells: Cells, by: int = 1) -> Cells:
    return np.asarray(cv2.dilate(cells.astype(np.uint8), _square(2 * by + 1)) > 0)


def spread(cells: Cells, into: Cells, steps: int) -> Cells:
    """With the cells of `into` that are joined to them, up to that many steps away."""
    for _ in range(steps):
        cells = cells | (grown(cells) & into)
    return cells


def in_squares(cells: Cells, side: int) -> Cells:
    """Those of the marked cells that lie in a wholly marked square."""
    return cells_under(square_maxima((~cells).astype(np.float32), side) == 0, side)


def _square(side: int) -> NDArray[np.uint8]:
    return np.ones((side, side), np.uint8)


def _cell_rms(values: Floats) -> Floats:
    return _floats(np.sqrt(cell_means(values * values)))


def _floats(values: object) -> Floats:
    return np.asarray(values, np.float32)
