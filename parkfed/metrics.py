"""How good a detector's boxes are, by COCO's evaluation, and how good its slots' states."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray
from pydantic import BaseModel

from parkfed.detections import Detections, Floats

_SCORED_BOXES = 300  # of a frame, as Ultralytics scores, unless it has more true ones


class Scores(BaseModel, frozen=True):
    precision: float
    recall: float
    f1: float
    map50: float
    map50_95: float
    monitored_map50: float | None = None
    """Without the false boxes that hold no slot's centre. It needs slots."""


class Occupancy(BaseModel, frozen=True):
    accuracy: float
    """The share of the labelled (frame, slot) pairs whose state is right."""
    count_error: float
    """By how many the count of taken slots is off in a frame, on average."""
    frames: int
    falsely_free: float | None = None
    """The share of the parked cars whose slot is called free."""
    unknown: float | None = None
    """The share of the pairs that are called unknown. They count as wrong."""


States = Mapping[str, bool | None]
"""Whether each slot is taken, by its name. None is unknown."""


@dataclass(frozen=True)
class Case:
    """One frame."""

    truth: Detections
    found: Detections
    slot_centres_xy: Floats | None = None


def evaluate(cases: Sequence[Case], min_score: float) -> Scores | None:
    """Precision and recall count boxes from `min_score` up. None if there is nothing to find."""
    objects = sum(len(case.truth) for case in cases)
    if not objects:
        return None
    map50, map50_95, hits = _coco(cases)
    counted = np.concatenate([case.found.scores for case in cases]) >= min_score
    right = int(np.concatenate(hits)[counted].sum())
    monitored = [
        replace(case, found=case.found[hit | case.found.holds(case.slot_centres_xy).any(axis=1)])
        for case, hit in zip(cases, hits, strict=True)
        if case.slot_centres_xy is not None
    ]
    return Scores(
        precision=right / max(1, counted.sum()),
        recall=right / objects,
        f1=2 * right / (objects + counted.sum()),
        map50=map50,
        map50_95=map50_95,
        monitored_map50=_coco(monitored)[0] if len(monitored) == len(cases) else None,
    )


def mean_scores(scores: Iterable[Scores | None]) -> Scores | None:
    """Each figure's mean over those that have it."""
    rows = [each.model_dump(exclude_none=True) for each in scores if each]
    names = {name for row in rows for name in row}
    means = {name: fmean(row[name] for row in rows if name in row) for name in names}
    return Scores(**means) if rows else None


def evaluate_occupancy(frames: Iterable[tuple[States, States]]) -> Occupancy | None:
    """From each frame's true and found states, on the slots that both name."""
    pairs = [
        [(truth[name], found[name]) for name in shared]
        for truth, found in frames
        if (shared := truth.keys() & found.keys())
    ]
    if not (every := [pair for frame in pairs for pair in frame]):
        return None
    return Occupancy(
        accuracy=fmean(true == said for true, said in every),
        count_error=fmean(abs(sum(bool(said) - bool(true) for true, said in f)) for f in pairs),
        frames=len(pairs),
        falsely_free=_mean(said is False for true, said in every if true),
        unknown=fmean(said is None for _, said in every),
    )


def mean_occupancy(cameras: Iterable[Occupancy | None]) -> Occupancy | None:
    """Every camera that has the figures counts alike."""
    known = [each for each in cameras if each]
    if not known:
        return None
    return Occupancy(
        accuracy=fmean(each.accuracy for each in known),
        count_error=fmean(each.count_error for each in known),
        frames=sum(each.frames for each in known),
        falsely_free=_mean(each.falsely_free for each in known),
        unknown=_mean(each.unknown for each in known),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _coco(cases: Sequence[Case]) -> tuple[float, float, list[NDArray[np.bool_]]]:
    """mAP50, mAP50-95, and for each frame which of the boxes found are right at IoU 0.5."""
    truth, found = _dataset([c.truth for c in cases]), _dataset([c.found for c in cases])
    precision = _run(truth, found).eval["precision"][..., 0, 0]  # (IoU, recall, class)
    precision = precision[..., precision[0, 0] >= 0]  # -1 marks a class with nothing to find
    matched = {int(pair.split("_")[0]) for pair in _run(truth, found, [0.5]).eval["matched"]}
    hits = [
        np.array([box["id"] in matched for box in found.imgToAnns[image]], bool)
        for image in range(len(cases))
    ]
    return float(precision[0].mean()), float(precision.mean()), hits


def _run(truth: COCO, found: COCO, iou_thresholds: Sequence[float] = ()) -> COCOeval_faster:
    evaluation = COCOeval_faster(truth, found, "bbox", print_function=lambda *_: None)
    most_true = max(map(len, truth.imgToAnns.values()), default=0)
    evaluation.params.maxDets = [_SCORED_BOXES if most_true <= _SCORED_BOXES else 3 * most_true]
    evaluation.params.areaRng = evaluation.params.areaRng[:1]  # boxes of all sizes together
    evaluation.params.catIds = sorted({*truth.getCatIds(), *found.getCatIds()})
    if iou_thresholds:
        evaluation.params.iouThrs = np.array(iou_thresholds)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def _dataset(frames: Sequence[Detections]) -> COCO:
    annotations: list[dict[str, Any]] = []
    for image, boxes in enumerate(frames):
        xywh = boxes.xywh.tolist()
        for box, score, class_id in zip(xywh, boxes.scores, boxes.class_ids, strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": int(class_id),
                    "bbox": box,
                    "area": box[2] * box[3],
                    "score": float(score),
                    "iscrowd": 0,
                }
            )
    return COCO(
        {
            "images": [{"id": image} for image in range(len(frames))],
            "categories": [{"id": each} for each in {box["category_id"] for box in annotations}],
            "annotations": annotations,
        }
    )


def agreement(cases: Sequence[Case]) -> float | None:
    """F1 of the boxes as users get them. None if neither side has any, which shows nothing."""
    if scores := evaluate(cases, min_score=0):
        return scores.f1
    return 0 if any(len(case.found) for case in cases) else None
