"""What never moves: tarmac, painted lines, pavement, grass and shrubs, before any light falls."""

from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.media.frames import Pixels
from parkfed.simulations.datasets.rendered.layout import (
    AISLE_WIDTH,
    HALF_EXTENT_X,
    HALF_EXTENT_Y,
    SLOTS,
    Array,
)
from parkfed.simulations.datasets.rendered.mesh import Rgb
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, Viewpoint

_PLAN_SIDE = 1440  # pixels
_PIXELS_PER_METRE = 20
_TARMAC_X, _TARMAC_Y = HALF_EXTENT_X + 0.8, HALF_EXTENT_Y + 0.4
_PAVEMENT_WIDTH = 1.5
_SHRUB_SETBACK = 4.2  # from the tarmac: far enough that no shrub stands in front of a car
_LEAVES_PER_SHRUB = 90

_GRASS = (92, 122, 66)
_PAVEMENT = (168, 163, 152)
_JOINT = (146, 141, 132)
_KERB = (196, 194, 186)
_TARMAC = (108, 109, 112)
_LINE = (228, 228, 220)
_SHRUB_SHADE = (62, 88, 50)
_DARK_LEAF, _LIGHT_LEAF = np.array([26, 50, 28]), np.array([104, 144, 66])


@lru_cache(maxsize=16)
def backdrop(viewpoint: Viewpoint) -> Pixels:
    """The empty car park. Frames share the array, so it is read-only."""
    metres, middle = 1 / _PIXELS_PER_METRE, _PLAN_SIDE / 2 / _PIXELS_PER_METRE
    plan_to_world = np.array([[metres, 0, -middle], [0, metres, -middle], [0, 0, 0], [0, 0, 1]])
    # At twice the size, then halved, so that distant lines do not break up.
    plan_to_canvas = np.diag([2, 2, 1]) @ viewpoint.matrix @ plan_to_world
    canvas_wh = (2 * FRAME_WH[0], 2 * FRAME_WH[1])
    warped = cv2.warpPerspective(_plan(), plan_to_canvas, canvas_wh, borderMode=cv2.BORDER_REFLECT)
    canvas = np.asarray(warped, np.uint8)
    _draw_shrubs(canvas, viewpoint)
    pixels = np.asarray(cv2.resize(canvas, FRAME_WH, interpolation=cv2.INTER_AREA), np.uint8)
    pixels.flags.writeable = False
    return pixels


@cache
def _plan() -> Pixels:
    """The ground from straight above."""
    plan = np.empty((_PLAN_SIDE, _PLAN_SIDE, 3), np.uint8)
    edge = _PLAN_SIDE / _PIXELS_PER_METRE / 2
    _fill_centred(plan, edge, edge, _GRASS)
    for x, y, radius in _shrubs():
        cv2.circle(plan, _on_plan(x, y), round(1.15 * radius * _PIXELS_PER_METRE), _SHRUB_SHADE, -1)

    paved_x, paved_y = _TARMAC_X + _PAVEMENT_WIDTH, _TARMAC_Y + _PAVEMENT_WIDTH
    _fill_centred(plan, paved_x, paved_y, _PAVEMENT)
    for x in np.arange(-paved_x, paved_x, _PAVEMENT_WIDTH).tolist():
        cv2.line(plan, _on_plan(x, -paved_y), _on_plan(x, paved_y), _JOINT)
    for y in np.arange(-paved_y, paved_y, _PAVEMENT_WIDTH).tolist():
        cv2.line(plan, _on_plan(-paved_x, y), _on_plan(paved_x, y), _JOINT)
    for border, rgb in ((0.2, _KERB), (0, _TARMAC)):
        _fill_centred(plan, _TARMAC_X + border, _TARMAC_Y + border, rgb)
        _fill_centred(plan, edge, AISLE_WIDTH / 2 + border, rgb)

    for slot in SLOTS:
        corners = slot.corners[:, :2]
        # Three sides are painted, and the one on the aisle is left open.
        corners = np.roll(corners, -1 if slot.y > 0 else 1, axis=0)
        cv2.polylines(plan, [np.array([_on_plan(x, y) for x, y in corners])], False, _LINE, 2)
    for x in np.arange(-edge + 1, edge, 4).tolist():
        cv2.line(plan, _on_plan(x, 0), _on_plan(x + 2, 0), _LINE, 2)
    wear = cv2.cvtColor(_wear(), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.multiply(plan, wear, scale=1 / 128), np.uint8)


def _wear() -> NDArray[np.uint8]:
    """Stains and grain, as a gain in which 128 changes nothing."""
    rng = np.random.default_rng(0)
    wear = np.full((1, 1), 128, np.float32)
    for cells, spread in ((20, 4), (90, 2.5), (_PLAN_SIDE // 2, 4), (_PLAN_SIDE, 0)):
        wear = np.asarray(cv2.resize(wear, (cells, cells)), np.float32)
        if spread:
            wear += spread * rng.standard_normal(wear.shape, np.float32)
    return wear.astype(np.uint8)


@cache
def _shrubs() -> Array:
    """(N, 3) the x, y and radius of each."""
    rng = np.random.default_rng(0)
    shrubs = rng.uniform((-28, -26, 0.6), (28, 26, 1.3), (130, 3))
    x, y = np.abs(shrubs[:, :2]).T
    off_car_park = (x > _TARMAC_X + _SHRUB_SETBACK) | (y > _TARMAC_Y + _SHRUB_SETBACK)
    off_road = y > AISLE_WIDTH / 2 + 2
    return np.asarray(shrubs[off_car_park & off_road])


def _draw_shrubs(canvas: Pixels, viewpoint: Viewpoint) -> None:
    """Each is a dome of round clumps of leaves, which are lighter towards its top."""
    rng = np.random.default_rng(0)
    shrubs = _shrubs()
    on_dome = rng.standard_normal((len(shrubs), _LEAVES_PER_SHRUB, 3))
    on_dome /= np.linalg.norm(on_dome, axis=-1, keepdims=True)
    on_dome[..., 2] = np.abs(on_dome[..., 2])
    clumps = (on_dome * shrubs[:, None, 2:] + shrubs[:, None] * (1, 1, 0)).reshape(-1, 3)
    lightness = on_dome[..., 2].reshape(-1, 1) * rng.uniform(0.5, 1, (len(clumps), 1))
    colours = _DARK_LEAF + lightness * (_LIGHT_LEAF - _DARK_LEAF)

    depths = (clumps - viewpoint.position) @ viewpoint.axes[2]
    centres = viewpoint.project(clumps) * 2
    radii = shrubs[:, 2].repeat(_LEAVES_PER_SHRUB) * 0.5 * viewpoint.focal_length / depths
    on_canvas = np.all(np.abs(centres - FRAME_WH) < FRAME_WH + radii[:, None], axis=1)
    order = [index for index in np.argsort(-depths) if on_canvas[index] and depths[index] > 1]
    circles = np.column_stack([centres, radii, colours])[order].astype(int).tolist()
    for x, y, radius, *rgb in circles:
        cv2.circle(canvas, (x, y), radius, rgb, -1)


def _fill_centred(plan: Pixels, half_x: float, half_y: float, rgb: Rgb) -> None:
    cv2.rectangle(plan, _on_plan(-half_x, -half_y), _on_plan(half_x, half_y), rgb, -1)


def _on_plan(x: float, y: float) -> tuple[int, int]:
    middle = _PLAN_SIDE / 2
    return round(middle + x * _PIXELS_PER_METRE), round(middle + y * _PIXELS_PER_METRE)
