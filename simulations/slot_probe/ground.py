"""Random ground: everything that can lie in a free bay and is not a car."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from parkfed.detections import Floats
from parkfed.media.frames import Pixels
from parkfed.simulations.datasets.rendered.layout import Array
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH
from parkfed.simulations.slot_probe.scenes import Bay, Scene
from parkfed.simulations.slot_probe.textures import log_uniform, noise, patches, scaled

_SIDE = 640  # pixels of the plan
_PLAN_WH = (_SIDE, _SIDE)
_PIXELS_PER_METRE = 20
_SURFACES = (
    *[(110, 110, 113)] * 4,  # tarmac
    (62, 63, 68),  # fresh tarmac
    (135, 130, 124),  # worn tarmac
    (178, 174, 165),  # concrete
    (160, 142, 116),  # gravel
    (146, 104, 90),  # brick
    (104, 120, 84),  # grass pavers
)
_LINE_PAINTS = (*[(232, 232, 226)] * 3, (224, 190, 70), (224, 190, 70), (70, 120, 200))
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_VERGES = ((84, 116, 58), (122, 128, 72), (176, 172, 164), (110, 88, 66))


def random_ground(scene: Scene, rng: Generator) -> Pixels:
    """The empty car park as the scene's camera sees it, before any light falls."""
    plan = np.empty((_SIDE, _SIDE, 3), np.uint8)
    surface = np.multiply(_SURFACES[rng.integers(len(_SURFACES))], rng.uniform(0.75, 1.25))
    cv2.rectangle(plan, (0, 0), _PLAN_WH, surface.tolist(), -1)
    if rng.random() < 0.3:
        _lay_paving(plan, surface, rng)
    _add_verges(plan, scene.bays, rng)
    for bay in scene.bays:
        _add_marks_of_use(plan, bay, surface, rng)
    if rng.random() < 0.9:
        painted = _painted(plan, scene.bays, rng)
        strength = rng.uniform(0.3, 1)
        plan = np.asarray(cv2.addWeighted(painted, strength, plan, 1 - strength, 0), np.uint8)
    worn = scaled(plan.astype(np.float32), _wear(rng))

    metres, middle = 1 / _PIXELS_PER_METRE, _SIDE / 2 / _PIXELS_PER_METRE
    plan_to_world = np.array([[metres, 0, -middle], [0, metres, -middle], [0, 0, 0], [0, 0, 1]])
    to_frame = scene.viewpoint.matrix @ plan_to_world
    seen = cv2.warpPerspective(worn, to_frame, FRAME_WH, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(seen.clip(0, 255), np.uint8)


def _lay_paving(plan: Pixels, surface: Array, rng: Generator) -> None:
    step, joint = round(log_uniform(4, 60, rng)), (surface * rng.uniform(0.6, 0.9)).clip(0, 255)
    plan[::step] = joint
    plan[:, :: step * int(rng.integers(1, 3))] = joint


def _add_verges(plan: Pixels, bays: Sequence[Bay], rng: Generator) -> None:
    """Strips of grass or pavement, with a kerb, along the ends of some rows."""
    for y in sorted({bay.y for bay in bays}):
        if rng.random() < 0.35:
            side = rng.choice([-1, 1])
            near = y + side * bays[0].length * rng.uniform(0.36, 0.52)
            far = near + side * rng.uniform(0.3, 1.3)
            corners = _on_plan(np.array([(-20, near), (20, near), (20, far), (-20, far)]))
            cv2.fillConvexPoly(plan, corners, _VERGES[rng.integers(len(_VERGES))])
            cv2.polylines(plan, [corners], True, [rng.uniform(140, 230)] * 3, 3)


def _add_marks_of_use(plan: Pixels, bay: Bay, surface: Array, rng: Generator) -> None:
    if rng.random() < 0.12:  # a repair, or the dry patch that a car leaves after rain
        patch = bay.points(rng.uniform(0.2, 0.45, 2) * _SQUARE)
        cv2.fillConvexPoly(plan, _on_plan(patch), (surface * rng.uniform(0.7, 1.4)).tolist())
    for _ in range(rng.poisson(0.8)):  # oil and drains
        ((x, y),) = _on_plan(bay.points([rng.normal(0, 0.2, 2)])).tolist()
        radii, rgb = rng.integers(2, 11, 2).tolist(), (surface * rng.uniform(0.4, 0.9)).tolist()
        cv2.ellipse(plan, (x, y), radii, rng.uniform(0, 180), 0, 360, rgb, -1, cv2.LINE_AA)
    if rng.random() < 0.15:
        crack = _on_plan(bay.points(rng.normal(0, 0.15, (8, 2)).cumsum(axis=0)))
        cv2.polylines(plan, [crack], False, (surface * 0.55).tolist(), 1, cv2.LINE_AA)


def _painted(plan: Pixels, bays: Sequence[Bay], rng: Generator) -> Pixels:
    painted, paint = plan.copy(), _LINE_PAINTS[rng.integers(len(_LINE_PAINTS))]
    thickness, is_closed = int(rng.integers(1, 4)), rng.random() < 0.4
    is_numbered, has_wheel_stops = rng.random(2) < (0.25, 0.15)
    for bay in bays:
        corners = _on_plan(bay.corners)
        if rng.random() < 0.06:  # reserved, with a symbol on blue or green
            panel = _on_plan(bay.points(rng.uniform(0.2, 0.5) * _SQUARE))
            cv2.fillConvexPoly(painted, panel, (50, int(rng.integers(90, 160)), 170))
            _write(painted, bay, str(rng.choice(["&", "P", "E"])), _LINE_PAINTS[0], rng)
        elif rng.random() < 0.04:
            stripes = [[(x, -0.5), (x + 0.2, 0.5)] for x in np.arange(-0.5, 0.35, 0.16)]
            lines = [_on_plan(bay.points(stripe)) for stripe in stripes]
            cv2.polylines(painted, lines, False, paint, thickness, cv2.LINE_AA)
        elif is_numbered:
            _write(painted, bay, str(rng.integers(200)), paint, rng)
        if has_wheel_stops:
            stop = _on_plan(bay.points([(0.36, -0.33), (0.36, 0.33)]))
            cv2.polylines(painted, [stop + 2], False, (40, 40, 40), 3)
            cv2.polylines(painted, [stop], False, paint, 3)
        lines = [corners] if is_closed else [corners[:2], corners[2:]]
        cv2.polylines(painted, lines, is_closed, paint, thickness, cv2.LINE_AA)
    return painted


def _write(plan: Pixels, bay: Bay, text: str, rgb: Sequence[int], rng: Generator) -> None:
    size = rng.uniform(0.5, 1.5) / len(text) ** 0.6
    ((x, y),) = _on_plan(bay.points([(rng.uniform(-0.35, 0.2), 0.3)])).tolist()
    cv2.putText(plan, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, rgb, 2, cv2.LINE_AA)


def _wear(rng: Generator) -> Floats:
    """Grain, stains and puddles, as a gain."""
    gain = np.ones(_PLAN_WH, np.float32)
    for cell in (2, 7, 40):
        gain += log_uniform(0.01, 0.12, rng) * noise(_PLAN_WH, cell, rng)
    if rng.random() < 0.3:
        puddles = patches(_PLAN_WH, rng.uniform(20, 90), rng.uniform(0.2, 1.2), rng)
        gain *= 1 + rng.uniform(-0.45, 0.7) * puddles
    return gain


def _on_plan(points: Array) -> NDArray[np.int32]:
    return np.asarray(_SIDE / 2 + points[:, :2] * _PIXELS_PER_METRE, np.int32)
