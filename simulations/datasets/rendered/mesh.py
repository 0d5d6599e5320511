"""Flat convex faces, and the few ways in which cars are put together from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from parkfed.simulations.datasets.rendered.layout import Array

Rgb = tuple[int, int, int]
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Face:
    """A polygon.

    Attributes:
        corners: (N, 3), anticlockwise as seen from outside.
        rgb: its own colour, or None where it takes the car's paint.
        gloss: how much of the sky and the sun it reflects, from 0 to 1.
    """

    corners: Array
    rgb: Rgb | None = None
    gloss: float = 0

    def patch(self, across: Span, up: Span, rgb: Rgb | None, gloss: float = 0) -> "Face":
        """A part of a face made by `wall`, by shares of its width and height."""
        u = np.array(across)[[0, 1, 1, 0], None]
        v = np.array(up)[[0, 0, 1, 1], None]
        low_left, low_right, high_right, high_left = self.corners
        low = low_left + u * (low_right - low_left)
        high = high_left + u * (high_right - high_left)
        return Face(low + v * (high - low), rgb, gloss)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Faces packed into arrays, in an order of painting that suits any view from above.

    Attributes:
        vertices: (V, 3) the corners of one face after another.
        spans: each face's rows of `vertices`.
        centres: (F, 3).
        normals: (F, 3) outward, of unit length.
        rgb: (F, 3).
        is_painted: (F, 1) whether the car's paint replaces `rgb`.
        gloss: (F, 1).
    """

    vertices: Array
    spans: Sequence[slice]
    centres: Array
    normals: Array
    rgb: Array
    is_painted: Array
    gloss: Array

    @classmethod
    def of(cls, faces: Sequence[Face]) -> Self:
        ends = np.cumsum([0, *(len(face.corners) for face in faces)]).tolist()
        return cls(
            vertices=np.concatenate([face.corners for face in faces]),
            spans=[slice(start, stop) for start, stop in pairwise(ends)],
            centres=np.array([face.corners.mean(axis=0) for face in faces]),
            normals=np.array([_normal(face.corners) for face in faces]),
            rgb=np.array([face.rgb or (0, 0, 0) for face in faces], np.float64),
            is_painted=np.array([[face.rgb is None] for face in faces]),
            gloss=np.array([[face.gloss] for face in faces]),
        )


def ring(rear: float, front: float, half_width: float, height: float, radius: float) -> Array:
    """(12, 3): a level rectangle with rounded corners, anticlockwise from the front's right end."""
    corner_of = np.array([0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 0, 0])
    angles = np.radians([0, 0, 45, 90, 90, 135, 180, 180, 225, 270, 270, 315])
    x = np.array([front - radius, front - radius, rear + radius, rear + radius])[corner_of]
    y = (half_width - radius) * np.array([-1, 1, 1, -1])[corner_of]
    return np.column_stack(
        [x + radius * np.cos(angles), y + radius * np.sin(angles), np.full(len(angles), height)]
    )


def wall(lower: Array, upper: Array, rgb: Rgb | None = None, gloss: float = 0) -> list[Face]:
    """The faces that join two rings."""
    corners = np.stack([lower, np.roll(lower, -1, 0), np.roll(upper, -1, 0), upper], axis=1)
    return [Face(quad, rgb, gloss) for quad in corners]


def disc(x: float, y: float, z: float, radius: float, rgb: Rgb) -> Face:
    """An upright disc on a car's flank, facing away from its middle."""
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False) * -np.sign(y)
    offsets = np.column_stack([np.cos(angles), np.zeros_like(angles), np.sin(angles)])
    return Face(radius * offsets + (x, y, z), rgb)


def _normal(corners: Array) -> Array:
    # Newell's sum, which also suits a face that is slightly bent.
    normal = np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)
    return np.asarray(normal / np.linalg.norm(normal))
