"""The shapes of cars. A body's nose points along x, and its middle is over the origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parkfed.simulations.datasets.rendered.layout import Array
from parkfed.simulations.datasets.rendered.mesh import Face, Mesh, disc, ring, wall

# Which face of a wall is which.
_FRONT, _LEFT, _REAR, _RIGHT = 0, 3, 6, 9
_FRONT_CORNERS, _REAR_CORNERS = (1, 11), (5, 7)
_REAR_QUARTERS = (4, 8)

_GLASS = (22, 30, 38)
_GLASS_SHEEN = (52, 68, 82)
_TRIM = (24, 24, 26)
_TYRE = (16, 16, 17)
_ALLOY = (205, 208, 214)
_HEADLIGHT = (255, 255, 245)
_TAIL_LIGHT = (215, 22, 20)
_NUMBER_PLATE = (250, 250, 240)
_PAINT_GLOSS = 0.16
_GLASS_GLOSS = 0.2
_WHOLE = (0, 1)
_WHEEL_RADIUS = 0.34


@dataclass(frozen=True)
class Body:
    """A model of car, in metres.

    Attributes:
        waist: the height at which the windows begin.
        cabin: where the rear window and the windscreen meet the waist, along x.
        roof: where they meet the roof.
    """

    length: float
    width: float
    height: float
    waist: float
    cabin: tuple[float, float]
    roof: tuple[float, float]

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh.of([*_hull(self), *_wheels(self), *_mirrors(self), *_cabin(self)])

    @cached_property
    def footprint(self) -> Array:
        """(12, 3) on the ground."""
        return ring(-self.length / 2, self.length / 2, self.width / 2 + 0.05, 0, 0.4)


BODIES = {
    "saloon": Body(4.5, 1.82, 1.42, waist=0.92, cabin=(-1.6, 1.15), roof=(-0.95, 0.35)),
    "hatchback": Body(4.1, 1.78, 1.46, waist=0.94, cabin=(-1.88, 1.1), roof=(-1.35, 0.3)),
    "estate": Body(4.55, 1.82, 1.47, waist=0.93, cabin=(-2.12, 1.15), roof=(-1.7, 0.35)),
    "suv": Body(4.4, 1.88, 1.64, waist=1.06, cabin=(-2.05, 1.1), roof=(-1.65, 0.4)),
    "city car": Body(3.7, 1.7, 1.48, waist=0.94, cabin=(-1.7, 1.05), roof=(-1.3, 0.35)),
    "coupe": Body(4.35, 1.84, 1.33, waist=0.87, cabin=(-1.7, 0.95), roof=(-0.8, 0.15)),
}


def _hull(body: Body) -> list[Face]:
    """Everything below the windows."""
    nose, side = body.length / 2, body.width / 2
    sill = ring(-nose + 0.08, nose - 0.08, side - 0.04, 0.18, 0.5)
    bumper = ring(-nose, nose, side, 0.32, 0.5)
    belt = ring(-nose, nose, side, 0.58, 0.5)
    shoulder = ring(-nose + 0.05, nose - 0.1, side - 0.02, body.waist - 0.1, 0.5)
    deck = ring(-nose + 0.14, nose - 0.3, side - 0.12, body.waist, 0.45)
    for outline in (shoulder, deck):
        outline[:, 2] -= 0.12 * (outline[:, 0] - body.cabin[1]).clip(0)  # the bonnet slopes

    lower = wall(bumper, belt, gloss=_PAINT_GLOSS / 2)
    upper = wall(belt, shoulder, gloss=_PAINT_GLOSS)
    door_seams = [(share, share + 0.01) for share in (0.25, 0.5, 0.75)]
    return [
        *wall(sill, bumper, _TRIM),
        *lower,
        *upper,
        *wall(shoulder, deck, gloss=1.6 * _PAINT_GLOSS),
        Face(deck, gloss=_PAINT_GLOSS),
        upper[_FRONT].patch(_WHOLE, (0.1, 0.8), _TRIM),
        lower[_FRONT].patch(_WHOLE, (0, 0.6), _TRIM),
        lower[_FRONT].patch((0.2, 0.8), (0.3, 0.8), _NUMBER_PLATE),
        upper[_REAR].patch((0.2, 0.8), (0, 0.5), _NUMBER_PLATE),
        *(upper[corner].patch(_WHOLE, (0.15, 1), _HEADLIGHT, 0.4) for corner in _FRONT_CORNERS),
        *(upper[corner].patch(_WHOLE, (0.3, 1), _TAIL_LIGHT) for corner in _REAR_CORNERS),
        *(upper[corner].patch(_WHOLE, (0.55, 1), _TAIL_LIGHT) for corner in _REAR_QUARTERS),
        *(upper[end].patch(seam, (-1, 1), _TRIM) for end in (_LEFT, _RIGHT) for seam in door_seams),
    ]


def _wheels(body: Body) -> list[Face]:
    axle = body.length / 2 - 0.85
    layers = ((1, _TYRE), (0.62, _ALLOY), (0.2, _TRIM))
    return [
        disc(x, y, _WHEEL_RADIUS, share * _WHEEL_RADIUS, rgb)
        for x in (-axle, axle)
        for y in (-body.width / 2, body.width / 2)
        for share, rgb in layers
    ]


def _mirrors(body: Body) -> list[Face]:
    x = body.cabin[1] - 0.5
    bottom = ring(x - 0.07, x + 0.07, body.width / 2 + 0.14, body.waist, 0.02)[[1, 4, 7, 10]]
    top = bottom + np.array([0, 0, 0.11])
    # One bar serves for both, since the cabin is painted over its middle.
    return [*wall(bottom, top, _TRIM), Face(top, gloss=_PAINT_GLOSS)]


def _cabin(body: Body) -> list[Face]:
    side = body.width / 2
    rear, front = body.roof
    base = ring(*body.cabin, side - 0.1, body.waist - 0.02, 0.3)
    eaves = ring(rear - 0.08, front + 0.08, side - 0.27, body.height - 0.06, 0.2)
    crown = ring(rear + 0.1, front - 0.1, side - 0.42, body.height, 0.15)

    panes = wall(base, eaves, gloss=_PAINT_GLOSS)
    glazed = (_FRONT, _LEFT, _REAR, _RIGHT, *_FRONT_CORNERS, *_REAR_CORNERS)
    return [
        *panes,
        *(panes[pane].patch(_WHOLE, (0.08, 0.96), _GLASS, _GLASS_GLOSS) for pane in glazed),
        *(
            panes[pane].patch(_WHOLE, (0.55, 0.96), _GLASS_SHEEN, _GLASS_GLOSS)
            for pane in (_FRONT, _REAR)
        ),
        *(panes[pane].patch((0.47, 0.53), _WHOLE, None) for pane in (_LEFT, _RIGHT)),
        *wall(eaves, crown, gloss=1.6 * _PAINT_GLOSS),
        Face(crown, gloss=1.3 * _PAINT_GLOSS),
    ]
