"""Boxes with scores and classes: the one type that every detector is converted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

# How far down a detector's ranking goes. COCO's average precision is scored on all of it.
MIN_SCORE = 0.01

_RANKED_AT_ONCE = 1024


def xyxy_of(centres_xy: Floats, sizes_wh: Floats) -> Floats:
    halves = sizes_wh / np.float32(2)
    return np.hstack([centres_xy - halves, centres_xy + halves])


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes in the pixels of a frame as a viewer shows it, unless their name says otherwise.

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
        return _iou(self.xyxy.T[:, :, None], other.xyxy.T[:, None, :])

    def merged(self, min_iou: float, min_score: float = 0) -> Self:
        """Non-maximum suppression within each class: the boxes over `min_score`, best first.

        A kept box moves to the score-weighted mean of those that it suppresses, which
        places it better than the top box alone.
        """
        ranked = self.best_first()
        by_x = np.argsort(ranked.centres_xy[:, 0])
        voted_for = np.full(len(ranked), -1)  # for each box, the index of a kept one
        contenders = np.flatnonzero(ranked.scores > min_score)
        # OpenCV compares all pairs, so it gets the best few, and they take out their neighbours.
        for start in range(0, len(contenders), _RANKED_AT_ONCE):
            block = contenders[start : start + _RANKED_AT_ONCE]
            if not len(block := block[voted_for[block] < 0]):
                continue
            some = ranked[block]
            ranking = some.xywh, some.scores, some.class_ids
            kept = block[cv2.dnn.NMSBoxesBatched(*ranking, 0, min_iou)]  # type: ignore[arg-type]
            voted_for[kept] = kept
            better, worse = ranked._overlapping_pairs(kept, by_x, min_iou)
            voters, first = np.unique(worse, return_index=True)
            undecided = voted_for[voters] < 0
            voted_for[voters[undecided]] = better[first[undecided]]

        voters = np.flatnonzero(voted_for >= 0)
        kept, choices = np.unique(voted_for[voters], return_inverse=True)
        votes = ranked.scores[voters].astype(float) ** 2
        sums = [np.bincount(choices, votes * edge) for edge in ranked.xyxy[voters].T]
        xyxy = np.column_stack(sums) / np.bincount(choices, votes)[:, None]
        return replace(ranked[kept], xyxy=xyxy.astype(np.float32))

    def _overlapping_pairs(
        self, some: Indices, by_x: Indices, min_iou: float
    ) -> tuple[Indices, Indices]:
        """Each of `some` in turn, with every box of its class that overlaps it that much."""
        centres_x = self.centres_xy[:, 0]
        reach = self.sizes_wh[some, 0] * (1 / max(min_iou, 1e-6) - 1) / 2  # of such a box's centre
        starts = np.searchsorted(centres_x[by_x], centres_x[some] - reach, "left")
        counts = np.searchsorted(centres_x[by_x], centres_x[some] + reach, "right") - starts
        ours = np.repeat(some, counts)
        theirs = by_x[np.arange(len(ours)) + np.repeat(starts + counts - counts.cumsum(), counts)]
        edges = np.ascontiguousarray(self.xyxy.T)
        matches = _iou(edges.take(ours, axis=1), edges.take(theirs, axis=1)) > min_iou
        matches &= self.class_ids[ours] == self.class_ids[theirs]
        return ours[matches], theirs[matches]


def _iou(ours: Floats, theirs: Floats) -> Floats:
    """The first axis is left, top, right and bottom. The others broadcast."""
    width, height = (np.minimum(ours[2:], theirs[2:]) - np.maximum(ours[:2], theirs[:2])).clip(0)
    overlap = width * height
    areas = [(right - left) * (bottom - top) for left, top, right, bottom in (ours, theirs)]
    return np.asarray(overlap / (areas[0] + areas[1] - overlap).clip(1e-9), np.float32)


def shared_area(boxes: Detections, others: Detections) -> Floats:
    """(N, M) intersection, as a share of the smaller box."""
    iou, areas = boxes.iou(others), boxes.areas[:, None]
    intersection = (areas + others.areas) * iou / (1 + iou)
    return np.asarray(intersection / np.minimum(areas, others.areas).clip(1e-9), np.float32)
