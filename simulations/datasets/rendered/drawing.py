"""Drawing one frame."""

from collections.abc import Collection

import cv2
import numpy as np
from numpy.typing import NDArray

from parkfed.media.frames import Pixels
from parkfed.simulations.datasets.rendered.backdrop import backdrop
from parkfed.simulations.datasets.rendered.layout import Array
from parkfed.simulations.datasets.rendered.light import Light, Weather, lamp_gain
from parkfed.simulations.datasets.rendered.scene import Car, far_to_near
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, Viewpoint

# OpenCV's own antialiasing leaves seams between faces, so cars are drawn large and shrunk.
_OVERSAMPLING = 2
_SUBPIXEL_BITS = 4
_UNSHADED = 255
_UNDER_A_CAR = 50
_WET_GROUND = 0.85
_LAMP_STEP = 8  # pixels between the points at which the lamps' light is worked out
_NIGHT_GRAIN = 2.5
_RAINDROPS = 220
_RAIN_RGB = (190, 196, 205)


def draw_frame(cars: Collection[Car], viewpoint: Viewpoint, light: Light) -> Pixels:
    """The same arguments always give the same pixels."""
    return draw_on(backdrop(viewpoint), cars, viewpoint, light)


def draw_on(unlit: Pixels, cars: Collection[Car], viewpoint: Viewpoint, light: Light) -> Pixels:
    """A frame with another backdrop than the car park's own."""
    ground = _lit_ground(unlit, cars, viewpoint, light)
    enlarged = cv2.resize(ground, None, None, _OVERSAMPLING, _OVERSAMPLING, cv2.INTER_NEAREST)
    canvas = np.asarray(enlarged, np.uint8)
    for car in far_to_near(cars, viewpoint):
        _draw_car(canvas, car, viewpoint, light)
    frame = np.asarray(cv2.resize(canvas, FRAME_WH, interpolation=cv2.INTER_AREA), np.uint8)
    if light.has_lamps_on:
        frame = _under_lamps(frame, viewpoint)
    return _through_rain(frame, light) if light.weather is Weather.RAINY else frame


def _lit_ground(unlit: Pixels, cars: Collection[Car], viewpoint: Viewpoint, light: Light) -> Pixels:
    towards_sun, sky_rgb = light.towards_sun, light.sky_rgb
    gain = sky_rgb + light.sun_rgb * np.sqrt(towards_sun[2])
    shade = np.full(FRAME_WH[::-1], _UNSHADED, np.uint8)
    if light.weather is Weather.SUNNY:
        in_shadow = 0.9 * _UNSHADED * sky_rgb.sum() / gain.sum()
        for car in cars:
            shadow = car.vertices - car.vertices[:, 2:] * towards_sun / towards_sun[2]
            _fill_hull(shade, viewpoint.project(shadow), in_shadow)
    for car in cars:
        _fill_hull(shade, viewpoint.project(car.placed(car.body.footprint)), _UNDER_A_CAR)
    softness = 3 if light.weather is Weather.SUNNY else 7
    soft_shade = cv2.cvtColor(cv2.blur(shade, (softness, softness)), cv2.COLOR_GRAY2RGB)

    if light.weather is Weather.RAINY:
        gain *= _WET_GROUND
    shaded = cv2.multiply(unlit, soft_shade, scale=1 / _UNSHADED)
    return np.asarray(cv2.transform(shaded, np.diag(gain)), np.uint8)


def _draw_car(canvas: Pixels, car: Car, viewpoint: Viewpoint, light: Light) -> None:
    mesh = car.body.mesh
    normals = mesh.normals @ car.rotation
    towards_camera = viewpoint.position - car.placed(mesh.centres)
    towards_camera /= np.linalg.norm(towards_camera, axis=1, keepdims=True)
    facing = (normals * towards_camera).sum(axis=1, keepdims=True)
    colours = _face_colours(car, normals, 2 * facing * normals - towards_camera, light).tolist()
    corners = _fixed_point(viewpoint.project(car.vertices) * _OVERSAMPLING)
    for face in np.flatnonzero(facing > 0).tolist():
        cv2.fillConvexPoly(
            canvas, corners[mesh.spans[face]], colours[face], cv2.LINE_8, _SUBPIXEL_BITS
        )


def _face_colours(car: Car, normals: Array, reflections: Array, light: Light) -> Array:
    """(F, 3) RGB. `reflections` is where the line of sight goes on to from each face."""
    mesh, towards_sun = car.body.mesh, light.towards_sun[:, None]
    sky_rgb, sun_rgb = light.sky_rgb, light.sun_rgb
    diffuse = sky_rgb * (0.68 + 0.26 * normals[:, 2:])
    diffuse += 0.7 * sun_rgb * np.maximum(normals @ towards_sun, 0)
    mirrored = sky_rgb * np.maximum(0.4 + reflections[:, 2:], 0)
    mirrored += 2 * sun_rgb * np.maximum(reflections @ towards_sun, 0) ** 12
    own_rgb = np.where(mesh.is_painted, car.paint, mesh.rgb)
    return np.asarray(own_rgb * diffuse * (1 - mesh.gloss / 2) + 200 * mesh.gloss * mirrored)


def _under_lamps(frame: Pixels, viewpoint: Viewpoint) -> Pixels:
    """A car gets the light of the ground behind it. The sensor's gain shows as grain."""
    pixels_xy = np.indices(FRAME_WH, np.float64).T[::_LAMP_STEP, ::_LAMP_STEP] + _LAMP_STEP / 2
    to_ground = np.linalg.inv(viewpoint.matrix[:, [0, 1, 3]])
    ground_xy = np.asarray(cv2.perspectiveTransform(pixels_xy, to_ground), np.float64)
    gain = cv2.resize(lamp_gain(ground_xy), FRAME_WH)
    grain = np.random.default_rng(int(frame.sum())).normal(0, _NIGHT_GRAIN, (*frame.shape[:2], 1))
    return np.asarray((frame * gain + grain).clip(0, 255), np.uint8)


def _through_rain(frame: Pixels, light: Light) -> Pixels:
    rng = np.random.default_rng(round(60 * light.hour))
    tops = rng.uniform((0, 0), FRAME_WH, (_RAINDROPS, 2))
    bottoms = tops + rng.uniform(6, 14, (_RAINDROPS, 1)) * (-0.25, 1)
    streaks = np.stack([tops, bottoms], axis=1).astype(np.int32)
    streaked = cv2.polylines(frame.copy(), list(streaks), False, _RAIN_RGB)
    return np.asarray(cv2.addWeighted(frame, 0.76, streaked, 0.2, 8), np.uint8)


def _fill_hull(canvas: NDArray[np.uint8], points_xy: Array, value: float) -> None:
    hull = cv2.convexHull(_fixed_point(points_xy))
    cv2.fillConvexPoly(canvas, hull, value, cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed_point(points_xy: Array) -> NDArray[np.int32]:
    # OpenCV's whole coordinates are the centres of pixels, and ours are their corners.
    return np.asarray((points_xy - 0.5) * 2**_SUBPIXEL_BITS, np.int32)
