"""What both ends of the oracle's protocol agree on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from parkfed.detections import Detections, Floats
from parkfed.protocol.oracle.oracle_pb2 import Box, Labels, Outline, SlotLabels, Window
from parkfed.view import MAX_TILES, CameraView

SERVICE_NAME = "parkfed.oracle.v1.Oracle"
MAX_FRAME_BYTES = 64 * 2**20
MAX_OUTLINES = 1024  # in one request
MAX_CORNERS = 256
MAX_MESSAGE_BYTES = MAX_FRAME_BYTES + MAX_OUTLINES * MAX_CORNERS * 16

_FEATURE_TYPE = np.dtype("<f2")


@dataclass(frozen=True, eq=False)
class SlotAnswers:
    """What the slot teacher makes of some outlines in one frame.

    Attributes:
        logits: (N,) the log odds that each is taken.
        features: (N, D) what each looks like to the teacher, rounded to float16.
    """

    logits: Floats
    features: Floats


def to_labels(detections: Detections, fingerprint: str) -> Labels:
    rows = zip(detections.xyxy, detections.scores, detections.class_ids, strict=True)
    boxes = [
        Box(left=left, top=top, right=right, bottom=bottom, score=score, class_id=class_id)
        for (left, top, right, bottom), score, class_id in rows
    ]
    return Labels(boxes=boxes, fingerprint=fingerprint)


def to_detections(labels: Labels) -> Detections:
    return Detections.of(
        [(box.left, box.top, box.right, box.bottom) for box in labels.boxes],
        [box.score for box in labels.boxes],
        [box.class_id for box in labels.boxes],
    )


def to_view(quarter_turns: int, windows: Sequence[Window] = ()) -> CameraView:
    """Raises ValueError for what no camera would send."""
    tiles = tuple((each.left, each.top, each.right, each.bottom) for each in windows)
    try:
        return CameraView(quarter_turns=quarter_turns, tiles=tiles)
    except ValidationError as error:
        raise ValueError(
            f"A request holds 0 to 3 quarter turns, and up to {MAX_TILES} windows of the picture."
        ) from error


def to_outlines(polygons: Sequence[Floats]) -> list[Outline]:
    return [Outline(xy=polygon.ravel().tolist()) for polygon in polygons]


def to_polygons(outlines: Sequence[Outline]) -> list[Floats]:
    """Raises ValueError for what no camera would send."""
    if not 1 <= len(outlines) <= MAX_OUTLINES:
        raise ValueError(f"A request holds 1 to {MAX_OUTLINES} outlines.")
    polygons = [np.array(outline.xy, np.float32) for outline in outlines]
    if any(len(xy) % 2 or not 3 <= len(xy) // 2 <= MAX_CORNERS for xy in polygons):
        raise ValueError(f"A slot's outline has 3 to {MAX_CORNERS} corners.")
    if not all(np.isfinite(xy).all() for xy in polygons):
        raise ValueError("A corner of a slot's outline is not a number.")
    return [xy.reshape(-1, 2) for xy in polygons]


def to_slot_labels(answers: SlotAnswers, fingerprint: str) -> SlotLabels:
    features = answers.features.astype(_FEATURE_TYPE).tobytes()
    return SlotLabels(logits=answers.logits.tolist(), features=features, fingerprint=fingerprint)


def to_slot_answers(labels: SlotLabels) -> SlotAnswers:
    features = np.frombuffer(labels.features, _FEATURE_TYPE).reshape(len(labels.logits), -1)
    return SlotAnswers(np.array(labels.logits, np.float32), features.astype(np.float32))
