"""Lays tiles over a picture so that the teacher sees the far cars as large as the near ones."""

import math

import numpy as np

from parkfed.detections import Detections, Floats
from parkfed.view import MAX_TILES, Window

CARS_ACROSS_A_TILE = 8
_OVERLAP_IN_CARS = 1.5  # so that each car lies whole in some tile
_HEIGHT_OF_WIDTH = 3 / 4
_LEAST_ZOOM = 1.45  # a tile that is nearly the whole picture shows nothing new
_STRETCH = 1.15  # tiles grow by up to this, rather than take one more
_SMALLEST_TILE = 128  # pixels across; the teacher makes nothing of fewer
_BANDS, _FEWEST_CARS_IN_A_BAND = 4, 3


def sides_of(boxes: Detections) -> Floats:
    """Of squares as large as the boxes, which depend little on which way a car points."""
    return np.sqrt(boxes.areas)


def plan_tiles(cars: Detections, region: Window, picture_wh: tuple[int, int]) -> tuple[Window, ...]:
    """Rows of tiles over `region`, each as large as the `cars` at its height ask for."""
    rows_y, sides = _perspective(cars)
    region_xyxy = np.multiply(region, picture_wh * 2).tolist()
    while len(tiles := _rows_of_tiles(rows_y, sides, region_xyxy, picture_wh)) > MAX_TILES:
        sides = sides * np.float32(_STRETCH)
    shares = np.divide(np.reshape(tiles, (-1, 4)), picture_wh * 2).clip(0, 1).round(3)
    return tuple(map(tuple, shares.tolist()))


def _perspective(cars: Detections) -> tuple[Floats, Floats]:
    """For a few bands of the picture, how far down the cars lie, and their typical size."""
    centres_y = cars.centres_xy[:, 1]
    bands = np.digitize(centres_y, np.histogram_bin_edges(centres_y, _BANDS)[1:-1])
    groups = [cars[bands == band] for band in range(_BANDS)]
    groups = [group for group in groups if len(group) >= _FEWEST_CARS_IN_A_BAND] or [cars]
    rows_y = [np.median(group.centres_xy[:, 1]) for group in groups]
    sides = [np.median(sides_of(group)) for group in groups]
    smallest = _SMALLEST_TILE / CARS_ACROSS_A_TILE
    return np.array(rows_y, np.float32), np.array(sides, np.float32).clip(smallest)


def _rows_of_tiles(
    rows_y: Floats, sides: Floats, region_xyxy: list[float], picture_wh: tuple[int, int]
) -> list[list[float]]:
    def car_at(y: float) -> float:
        return float(np.interp(y, rows_y, sides))

    left, top, right, bottom = region_xyxy
    tiles = []
    while True:
        car = car_at(top + _OVERLAP_IN_CARS * car_at(top))
        width = CARS_ACROSS_A_TILE * car
        height = width * _HEIGHT_OF_WIDTH
        is_last = top + height * _STRETCH >= bottom
        row_top = max(0, min(top, bottom - height))
        row_bottom = bottom if is_last else top + height
        if width * _LEAST_ZOOM <= max(picture_wh):
            spans = _spans(left, right, width, _OVERLAP_IN_CARS * car)
            tiles += [[start, row_top, end, row_bottom] for start, end in spans]
        if is_last:
            return tiles
        top = row_bottom - min(_OVERLAP_IN_CARS * car_at(row_bottom), height / 2)


def _spans(start: float, end: float, length: float, overlap: float) -> list[tuple[float, float]]:
    """The fewest of about that length which cover the way, overlapping by at least `overlap`."""
    count = max(1, math.ceil((end - start - overlap) / (length * _STRETCH - overlap)))
    length = min(end - start, max(length, (end - start - overlap) / count + overlap))
    return [(first, first + length) for first in np.linspace(start, end - length, count).tolist()]
