"""Crops of rendered slots, outlined in the several ways in which people outline them."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from parkfed.media.frames import Pixels
from parkfed.orchestrator.oracle.slot_crops import crop_slot
from parkfed.simulations.datasets.rendered.bodies import BODIES
from parkfed.simulations.datasets.rendered.drawing import draw_on
from parkfed.simulations.datasets.rendered.layout import Array
from parkfed.simulations.datasets.rendered.scene import Car, far_to_near
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, Viewpoint
from parkfed.simulations.slot_probe.effects import add_poles, behind_a_tree, photographed
from parkfed.simulations.slot_probe.ground import random_ground
from parkfed.simulations.slot_probe.scenes import Bay, Scene, random_scene

_SLOTS_PER_SCENE = 8
_MIN_SHARE_SHOWN = 0.3  # of an outline: below this, nobody could tell the slot's state
_SHARE_BEHIND_TREES = 0.25
_GROUND = 255
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def random_examples(rng: Generator) -> Iterator[tuple[Pixels, bool]]:
    """Crops without end, each with whether its slot is taken."""
    while True:
        scene = random_scene(rng)
        frame = draw_on(
            random_ground(scene, rng), scene.cars.values(), scene.viewpoint, scene.light
        )
        owners = _owners(scene)
        add_poles(frame, rng)
        photograph = photographed(frame, rng)
        scale = np.divide(photograph.shape[1::-1], FRAME_WH)
        for index in rng.permutation(len(scene.bays))[:_SLOTS_PER_SCENE].tolist():
            bay = scene.bays[index]
            outline, is_taken = _random_outline(bay, scene.viewpoint, rng), bay in scene.cars
            shown = _share_of(outline, owners == (index if is_taken else _GROUND))
            if shown >= _MIN_SHARE_SHOWN:
                crop = crop_slot(photograph, (outline * scale).astype(np.float32))
                if rng.random() < _SHARE_BEHIND_TREES:
                    crop = behind_a_tree(crop, rng)
                turns = int(rng.integers(4)) if rng.random() < 0.5 else 0
                yield np.rot90(crop, turns), is_taken


def _random_outline(bay: Bay, viewpoint: Viewpoint, rng: Generator) -> Array:
    """It never depends on whether a car is there, or its shape would give the answer away."""
    usual_car = Car(BODIES["hatchback"], (0, 0, 0), (bay.x, bay.y, 0), bay.heading)
    silhouette = viewpoint.project(usual_car.vertices)
    low, high = silhouette.min(axis=0), silhouette.max(axis=0)
    match rng.choice(["bay", "part of the bay", "box", "square"], p=(0.3, 0.3, 0.1, 0.3)):
        case "bay":
            outline = viewpoint.project(bay.corners)
        case "part of the bay":
            part = bay.points(_SQUARE * rng.uniform((0.55, 0.7), 1))
            outline = viewpoint.project(part + np.array([0, 0, rng.uniform(0, 0.8)]))
        case "box":
            outline = (low + high) / 2 + _SQUARE * (high - low)
        case _:
            side = min(high - low) * rng.uniform(0.45, 1.25)
            outline = (low + high) / 2 + rng.normal(0, 0.08, 2) * (high - low) + _SQUARE * side
    size = np.sqrt(cv2.contourArea(outline.astype(np.float32)))
    return np.asarray(outline + size * (rng.normal(0, 0.05, 2) + rng.normal(0, 0.03, (4, 2))))


def _owners(scene: Scene) -> Pixels:
    """(H, W): the index of the bay whose car each pixel shows."""
    owners = np.full(FRAME_WH[::-1], _GROUND, np.uint8)
    index_of = {car: scene.bays.index(bay) for bay, car in scene.cars.items()}
    for car in far_to_near(index_of, scene.viewpoint):
        hull = cv2.convexHull(scene.viewpoint.project(car.vertices).astype(np.int32))
        cv2.fillConvexPoly(owners, hull, index_of[car])
    return owners


def _share_of(outline: Array, mask: NDArray[np.bool_]) -> float:
    inside = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), outline.astype(np.int32), 1)
    return np.count_nonzero(mask[inside > 0]) / cv2.contourArea(outline.astype(np.float32))
