"""How far one box lies within another, which IoU hides when their sizes differ."""

import numpy as np

from parkfed.detections import Detections, Floats


def shared_area(boxes: Detections, others: Detections) -> Floats:
    """(N, M) intersection, as a share of the smaller box."""
    iou, areas = boxes.iou(others), boxes.areas[:, None]
    intersection = (areas + others.areas) * iou / (1 + iou)
    return np.asarray(intersection / np.minimum(areas, others.areas).clip(1e-9), np.float32)
