"""The ground truth of a view, worked out from the geometry that is drawn."""

from collections.abc import Collection

import cv2
import numpy as np

from parkfed.detections import Detections
from parkfed.simulations.datasets.rendered.layout import SLOTS
from parkfed.simulations.datasets.rendered.scene import Car, far_to_near
from parkfed.simulations.datasets.rendered.viewpoint import FRAME_WH, Viewpoint
from parkfed.slots.outlines import Slots

MIN_VISIBLE_SHARE = 0.3
"""A car has no box when the frame's edge and nearer cars leave less of its silhouette than this."""


def true_boxes(cars: Collection[Car], viewpoint: Viewpoint) -> Detections:
    """The tight box of each visible car, hidden parts included, clipped to the frame."""
    covered = np.zeros(FRAME_WH[::-1], np.uint8)
    covered_area = 0
    boxes = []
    for car in reversed(far_to_near(cars, viewpoint)):
        silhouette = cv2.convexHull(viewpoint.project(car.vertices).astype(np.float32))[:, 0]
        cv2.fillConvexPoly(covered, silhouette.astype(np.int32), 1)
        visible_area = cv2.countNonZero(covered) - covered_area
        covered_area += visible_area
        if visible_area >= MIN_VISIBLE_SHARE * cv2.contourArea(silhouette):
            boxes.append([*silhouette.min(axis=0), *silhouette.max(axis=0)])
    return Detections.of(boxes).clipped(FRAME_WH)


def visible_slots(viewpoint: Viewpoint) -> Slots:
    """The slots whose centres are in the frame, outlined along their painted lines."""
    outlines = {slot.name: viewpoint.project(slot.corners).astype(np.float32) for slot in SLOTS}
    in_frame = {
        name: outline
        for name, outline in outlines.items()
        if np.all((outline.mean(axis=0) > 0) & (outline.mean(axis=0) < FRAME_WH))
    }
    return Slots(in_frame, FRAME_WH)
