"""Repairs the oracle's labels of a fixed camera's frames with one another.

The oracle is unsure of small and half-hidden cars. Left out, they would be taught as background.
"""

from collections.abc import Mapping
from pathlib import Path

from parkfed.detections import Detections, shared_area

_NOISE = 0.1  # scores below this say nothing
_SAME_PLACE_IOU = 0.6
_MAX_SHARED = 0.6  # a box that shares more with a better one is a part of that car, or spans two
_MAX_WITNESSES = 32  # frames; keeps the cost linear


def repaired(labels: Mapping[Path, Detections], min_score: float) -> dict[Path, Detections]:
    """The boxes from `min_score` up, and the weaker ones that another frame vouches for."""
    witnesses = list(labels)[:: len(labels) // _MAX_WITNESSES + 1]
    targets = {}
    for frame, boxes in labels.items():
        seen = [labels[other].above(_NOISE) for other in witnesses if other != frame]
        weak = boxes[boxes.scores < min_score].above(_NOISE)
        likely = _vouched_for(weak, Detections.concatenate(seen), min_score)
        targets[frame] = _with_those_that_stand_apart(boxes.above(min_score), likely.best_first())
    return targets


def _vouched_for(weak: Detections, seen: Detections, min_score: float) -> Detections:
    """The best score seen in the same place makes up for what a box's own lacks."""
    same = (weak.iou(seen) > _SAME_PLACE_IOU) & (weak.class_ids[:, None] == seen.class_ids)
    support = (same * seen.scores).max(axis=1, initial=0)
    return weak[weak.scores - _NOISE + support >= min_score]


def _with_those_that_stand_apart(kept: Detections, candidates: Detections) -> Detections:
    for index in range(len(candidates)):
        box = candidates[index : index + 1]
        if shared_area(box, kept).max(initial=0) < _MAX_SHARED:
            kept = Detections.concatenate([kept, box])
    return kept
