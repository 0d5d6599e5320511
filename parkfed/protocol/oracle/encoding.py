"""What both ends of the oracle's protocol agree on."""

from parkfed.detections import Detections
from parkfed.protocol.oracle.oracle_pb2 import Box, Labels

SERVICE_NAME = "parkfed.oracle.v1.Oracle"
MAX_FRAME_BYTES = 64 * 2**20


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
