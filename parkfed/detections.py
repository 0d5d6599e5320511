"""Boxes with scores and classes: the one type that every detector is converted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]

# How far down a detector's ranking goes. COCO's average precision is scored on all of it.
MIN_SCORE = 0.01
MAX_BOXES = 300

_KEPT_AT_ONCE = 48


def xyxy_of(centres_xy: Floats, sizes_wh: Floats) -> Floats:
    halves = sizes_wh / np.float32(2)
    return np.hstack([centres_xy - halves, centres_xy + halves])


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes in the pixels of an upright frame.

    Attributes:
        xyxy: (N, 4) left, top, right and bottom.
        scores: (N,) from 0 to 1. Ground truth has ones.
        class_ids: (N,) indices into the recipe's `classes`.
    """

    xyxy: Floats
    scores: Floats
    class_ids: NDArray[np.int64]

    @classmethod
    def of(cls, xyxy: ArrayLike = (), scores: ArrayLike = 1, class_ids: ArrayLike = 0) -> Self:
        """Build from lists or arrays. One score or class stands for every box."""
        boxes = np.asarray(xyxy, dtype=np.float32).reshape(-1, 4)
        return cls(
            boxes,
            np.broadcast_to(scores, len(boxes)).astype(np.float32),
            np.broadcast_to(class_ids, len(boxes)).astype(np.int64),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        parts = parts or [cls.of()]
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: NDArray[Any] | slice) -> Self:
        return type(self)(self.xyxy[index], self.scores[index], self.class_ids[index])

    @property
    def centres_xy(self) -> Floats:
        return (self.xyxy[:, :2] + self.xyxy[:, 2:]) / np.float32(2)

    @property
    def sizes_wh(self) -> Floats:
        return self.xyxy[:, 2:] - self.xyxy[:, :2]

    @property
    def xywh(self) -> Floats:
        return np.hstack([self.xyxy[:, :2], self.sizes_wh])

    @property
    def areas(self) -> Floats:
        return self.sizes_wh[:, 0] * self.sizes_wh[:, 1]

    def above(self, min_score: float) -> Self:
        return self[self.scores >= min_score]

    def best_first(self) -> Self:
        return self[np.argsort(-self.scores, kind="stable")]

    def scaled(self, x: float, y: float) -> Self:
        return replace(self, xyxy=self.xyxy * np.array([x, y, x, y], np.float32))

    def shifted(self, x: float, y: float) -> Self:
        return replace(self, xyxy=self.xyxy + np.array([x, y, x, y], np.float32))

    def clipped(self, size_wh: tuple[int, int]) -> Self:
        return replace(self, xyxy=self.xyxy.clip(0, np.array(size_wh * 2, np.float32)))

    def holds(self, points_xy: Floats) -> NDArray[np.bool_]:
        """(N, P): whether each box contains each of the (P, 2) points."""
        boxes = self.xyxy[:, None]
        within = (boxes[..., :2] <= points_xy) & (points_xy <= boxes[..., 2:])
        return np.asarray(within.all(axis=-1))

    def iou(self, other: Self) -> Floats:
        """(N, M) intersection over union."""
        ours, theirs = self.xyxy.T[:, :, None], other.xyxy.T[:, None, :]
        spans = np.minimum(ours[2:], theirs[2:]) - np.maximum(ours[:2], theirs[:2])
        width, height = spans.clip(0)
        overlap = width * height
        union = self.areas[:, None] + other.areas - overlap
        return np.asarray(overlap / union.clip(1e-9), np.float32)

    def merged(self, min_iou: float, min_score: float = 0) -> Self:
        """Non-maximum suppression within each class: the boxes over `min_score`, best first.

        A kept box moves to the score-weighted mean of those that it suppresses, which
        places it better than the top box alone.
        """
        if not len(self):
            return self
        ranking = self.xywh, self.scores, self.class_ids
        indices = cv2.dnn.NMSBoxesBatched(*ranking, min_score, min_iou)  # type: ignore[arg-type]
        kept = self[np.asarray(indices, int)]
        votes = np.zeros((len(kept), len(self)), np.float32)
        # Each box votes for its best match alone, so the first few take most out of the running.
        undecided = np.arange(len(self))
        for start in range(0, len(kept), _KEPT_AT_ONCE):
            some, others = kept[start : start + _KEPT_AT_ONCE], self[undecided]
            matches = some.iou(others) > min(min_iou, 0.999)
            matches &= some.class_ids[:, None] == others.class_ids
            voted = matches.any(axis=0)
            choices = start + matches[:, voted].argmax(axis=0)
            votes[choices, undecided[voted]] = others.scores[voted] ** 2
            undecided = undecided[~voted]
        totals = votes.sum(axis=1, keepdims=True)
        return replace(kept, xyxy=np.divide(votes @ self.xyxy, totals, kept.xyxy, where=totals > 0))


def shared_area(boxes: Detections, others: Detections) -> Floats:
    """(N, M) intersection, as a share of the smaller box."""
    iou, areas = boxes.iou(others), boxes.areas[:, None]
    intersection = (areas + others.areas) * iou / (1 + iou)
    return np.asarray(intersection / np.minimum(areas, others.areas).clip(1e-9), np.float32)
